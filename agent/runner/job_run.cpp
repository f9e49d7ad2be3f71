#include "agent/runner/job_run.hpp"

#include <fcntl.h>

#include <csignal>

#include "agent/process_table.hpp"
#include "agent/runner/launcher.hpp"
#include "agent/runner/line_buffering.hpp"
#include "agent/runner/node_build.hpp"
#include "agent/runner/program_output.hpp"
#include "common/files.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

/// From SIGTERM to SIGKILL; well within the 30 s and 60 s that the schedulers give the runner.
constexpr Interval k_stop_grace = 3s;
/// For a `tee` or the like to finish after the program has.
constexpr Interval k_straggler_grace = 2s;
/// A process in a hung driver call cannot be killed; the scheduler deals with that.
constexpr Interval k_kill_patience = 20s;
/// Slurm signals all processes, so the program may die just before the runner hears why.
constexpr Interval k_eviction_lag = 200ms;
/// The scheduler's clock starts before the runner's.
constexpr Interval k_limit_slack = 10s;

Task<> end_descendants() {
  const Deadline deadline = Clock::now() + k_kill_patience;
  for (Interval pause = 1ms; signal_descendants(SIGKILL) > 0 && Clock::now() < deadline;
       pause = std::min<Interval>(2 * pause, 200ms)) {
    co_await sleep_for(pause);
  }
}

[[noreturn]] void explain_missing_program(const JobSpec& spec, const Path& program) {
  if (const Fd file = try_open_file(program, O_RDONLY)) {
    const std::string first_line = split(read_at(file.get(), 0, 256), '\n').front();
    fail(Problem::refused, "{} cannot start on {}, which lacks its interpreter{}", spec.program,
         host_name(), first_line.starts_with("#!") ? "; change the line " + first_line : "");
  }
  fail(Problem::refused,
       "{} was not found on {}; give its full path there, or a --module that has it", spec.program,
       host_name());
}

}  // namespace

JobRun::JobRun(StartJob order, AllocationFolder allocation, std::shared_ptr<Exchange> exchange,
               Duration file_delay)
    : m_order(std::move(order)),
      m_allocation(std::move(allocation)),
      m_folder(m_allocation, m_order.job),
      m_exchange(std::move(exchange)),
      m_file_delay(file_delay),
      m_input(std::make_shared<ProgramInput>([this](uint64_t offset) {
        m_exchange->send(make_frame(InputTaken{m_order.job, offset}));
      })),
      m_ended{.job = m_order.job} {}

Task<> JobRun::run() {
  try {
    co_await stage_files();
    JobSetup setup = co_await set_up_job(m_order, m_allocation, m_folder.path());
    throw_if_stopped();
    if (m_order.learn) {
      m_exchange->send(make_frame(NodeLearnt{setup.node}));
    }
    if (setup.problems.empty()) {
      co_await run_program(std::move(setup));
    } else {
      m_ended.cause = EndCause::unfit;
      m_ended.message = join(setup.problems, "\n");
      m_ended.wanted_libraries = setup.wanted_libraries;
    }
  } catch (const std::exception& error) {
    if (m_ended.cause == EndCause::exited) {
      m_ended.cause = EndCause::error;
      m_ended.message = error.what();
    }
  }
  co_await end_descendants();
  if (!m_program_started) {
    m_folder.remember(m_order.spec);
  }
  if (!m_folder.tidy()) {
    m_ended.folder = m_folder.path();
  }
  m_ended.at = wall_clock();
  m_ended.status = m_status.code;
  m_ended.signal = m_status.signal;
  m_exchange->send(make_frame(m_ended));
}

Task<> JobRun::stage_files() {
  const Deadline deadline = Clock::now() + m_file_delay;
  while (!m_folder.inputs_are_visible(blobs_of(m_order.spec, m_order.libraries))) {
    throw_if_stopped();
    if (Clock::now() > deadline) {
      fail(Problem::system,
           "the files in {} did not show on {} within {}; raise the site's file_delay",
           m_allocation.inputs(), host_name(), format_duration(m_file_delay));
    }
    co_await sleep_for(k_late_file_poll);
  }
  const std::function<void()> copy = [this] {
    copy_inputs(m_allocation, m_order.spec.files, m_folder.path());
  };
  co_await offload(copy);
  throw_if_stopped();
}

Task<> JobRun::run_program(JobSetup setup) {
  const JobSpec& spec = m_order.spec;
  const Alarm limit(spec.resources.time.value(), [this] { stop(EndCause::time_limit, false); });
  m_started = setup.started;
  m_started->job = m_order.job;
  if (setup.needs_build) {
    const RunCompiler run = std::bind_front(&JobRun::run_compiler, this);
    const Path target = m_folder.path() / spec.program;
    co_await build_on_node(m_order, m_allocation, setup, target, run);
    throw_if_stopped();
  }

  const LineBufferPreload preload(m_allocation.path(), setup.environment);
  std::string program = spec.remote ? spec.program : "./" + spec.program;
  if (program.starts_with("~/")) {
    program.replace(0, 1, variable(setup.environment, "HOME").value_or("~"));
  }
  if (!spec.remote) {
    buffer_static_program_by_line(m_folder.path() / program);
  }
  Command command{.argv = {program}, .environment = setup.environment, .folder = m_folder.path()};
  append(command.argv, spec.args);
  m_folder.remember(spec);
  m_program_started = true;
  Fd input = open_stdin();
  try {
    co_await run_process(command, std::move(input), OutputStream::out, m_status);
  } catch (const Error& error) {
    if (error.problem() != Problem::not_found || !m_order.launch_wrapper.empty()) {
      throw;
    }
    explain_missing_program(spec, m_folder.path() / program);
  }
}

Task<bool> JobRun::run_compiler(Command command) {
  ExitStatus status;
  co_await run_process(command, Fd(), OutputStream::err, status);
  if (status.signal == SIGINT && m_interrupts > 0) {
    stop(EndCause::stopped, true);
    m_status = status;
  }
  co_return status.code == 0;
}

Task<> JobRun::run_process(const Command& command, Fd input, OutputStream first_stream,
                           ExitStatus& status) {
  const Terminal& terminal = m_order.spec.terminal;
  const auto output = [&](OutputStream stream) {
    return std::make_shared<ProgramOutput>(
        stream == OutputStream::out ? terminal.on_stdout : terminal.on_stderr, terminal,
        [this, stream](std::string_view bytes) { emit(stream, bytes); });
  };
  const std::array outputs = {output(first_stream), output(OutputStream::err)};
  m_process.emplace(wrapped(command, m_order, m_allocation),
                    StandardStreams{input.get(), outputs[0]->write_end(), outputs[1]->write_end()});
  input.close();
  if (auto started = std::exchange(m_started, std::nullopt)) {
    started->at = wall_clock();
    m_exchange->send(make_frame(*started));
  }
  std::ranges::for_each(outputs, &ProgramOutput::start);

  status = co_await m_process->wait();
  if (status.signal == SIGTERM && m_ended.cause == EndCause::exited) {
    co_await m_stopped.wait(Clock::now() + k_eviction_lag);
  }
  const Deadline deadline = Clock::now() + k_straggler_grace;
  for (const auto& stream : outputs) {
    co_await stream->ended(deadline);
  }
  co_await end_descendants();
  std::ranges::for_each(outputs, &ProgramOutput::finish);
}

Fd JobRun::open_stdin() {
  if (m_order.spec.stdin_file) {
    return open_file(m_allocation.input(*m_order.spec.stdin_file), O_RDONLY);
  }
  return m_order.spec.attachment == Attachment::detached ? Fd() : m_input->open();
}

void JobRun::emit(OutputStream stream, std::string_view bytes) {
  m_ended.output_bytes += bytes.size();
  m_exchange->send(make_frame(Output{m_order.job, stream}, bytes));
  if (const auto failure = m_exchange->failure(); failure && m_ended.message.empty()) {
    // Its output would pile up in memory, or be lost.
    m_ended.message = *failure + "; free some space there, or set the site's work_dir";
    stop(EndCause::error, true);
  }
}

void JobRun::obey(const Frame& order) {
  if (order.kind == FrameKind::input) {
    m_input->add(order.as<Input>(), order.body);
  } else if (order.kind == FrameKind::stop_job) {
    stop(EndCause::stopped, order.as<StopJob>().force);
  } else if (order.kind == FrameKind::interrupt_job && m_process) {
    const int count = order.as<InterruptJob>().count;
    if (count > m_interrupts) {
      m_interrupts = count;
      m_process->signal(SIGINT);
    }
  }
}

void JobRun::evict(Interval held_for, bool by_force) {
  if (by_force && m_ended.message.empty()) {
    m_ended.message = "its runner was killed on " + host_name();
  }
  const Duration limit = m_order.spec.resources.time.value();
  const bool at_limit = held_for + std::min<Interval>(k_limit_slack, limit / 10) >= limit;
  stop(at_limit ? EndCause::time_limit : EndCause::scheduler, false);
}

void JobRun::stop(EndCause cause, bool force) {
  const bool ended_by_itself = m_status.code || (m_status.signal && m_status.signal != SIGTERM);
  if (m_ended.cause == EndCause::exited && !ended_by_itself) {
    m_ended.cause = cause;
  }
  m_stopped.notify();
  if (force || !m_process) {
    signal_descendants(SIGKILL);
  } else if (!m_kill_alarm) {
    signal_descendants(SIGTERM);
    signal_descendants(SIGCONT);
    m_kill_alarm.emplace(k_stop_grace, [] { signal_descendants(SIGKILL); });
  }
}

void JobRun::throw_if_stopped() const {
  if (m_ended.cause != EndCause::exited) {
    fail(Problem::conflict, "stopped before it started");
  }
}

}  // namespace gpurun

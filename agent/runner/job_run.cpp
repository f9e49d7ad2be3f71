#include "agent/runner/job_run.hpp"

#include <fcntl.h>

#include <csignal>

#include "agent/process_table.hpp"
#include "agent/runner/gpu_choice.hpp"
#include "agent/runner/line_buffering.hpp"
#include "agent/runner/modules.hpp"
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

void lay_over(Environment& environment, const Environment& changes) {
  for (const auto& [name, value] : changes) {
    environment[name] = value;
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
      m_started{.job = m_order.job},
      m_ended{.job = m_order.job} {}

Task<> JobRun::run() {
  try {
    co_await stage_files();
    Environment environment = co_await make_environment();
    co_await run_program(std::move(environment));
  } catch (const std::exception& error) {
    if (m_ended.cause == EndCause::exited) {
      m_ended.cause = EndCause::error;
      m_ended.message = error.what();
    }
  }
  co_await end_descendants();
  if (!m_process) {
    m_folder.remember(m_order.spec.files);
  }
  if (!m_folder.tidy()) {
    m_ended.folder = m_folder.path();
  }
  m_ended.at = wall_clock();
  m_exchange->send(make_frame(m_ended));
}

Task<> JobRun::stage_files() {
  const Deadline deadline = Clock::now() + m_file_delay;
  while (!m_folder.inputs_are_visible(blobs_of(m_order.spec))) {
    throw_if_stopped();
    if (Clock::now() > deadline) {
      fail(Problem::system,
           "the files in {} did not show on {} within {}; raise the site's file_delay",
           m_allocation.inputs(), host_name(), format_duration(m_file_delay));
    }
    co_await sleep_for(k_late_file_poll);
  }
  const std::function<void()> copy = [this] { m_folder.fill(m_order.spec.files); };
  co_await offload(copy);
}

Task<Environment> JobRun::make_environment() {
  throw_if_stopped();
  Environment environment = current_environment();
  if (m_order.shell) {
    LoginShell shell(*m_order.shell);
    co_await shell.run("");
    for (const auto& line : m_order.setup) {
      co_await shell.run(line);
    }
    for (const auto& name : m_order.spec.modules) {
      co_await load_module(shell, name);
      m_started.modules.push_back(name);
    }
    environment = shell.environment();
  }
  environment["PWD"] = m_folder.path();
  if (!m_order.spec.terminal.type.empty()) {
    environment["TERM"] = m_order.spec.terminal.type;
  }
  lay_over(environment, m_order.spec.env);
  co_return environment;
}

Task<> JobRun::run_program(Environment environment) {
  const JobSpec& spec = m_order.spec;
  const Environment from_scheduler = current_environment();
  const GpuChoice gpus = co_await choose_gpus(spec.resources.gpus.value_or(0), m_order.gpu_owner,
                                              from_scheduler, environment);
  lay_over(environment, gpus.variables);
  m_started.visible_gpus = variable(environment, "CUDA_VISIBLE_DEVICES");
  const LineBufferPreload preload(m_allocation.path(), environment);
  if (!spec.remote) {
    buffer_static_program_by_line(m_folder.path() / spec.program);
  }
  throw_if_stopped();

  const auto output = [&](OutputStream stream, bool as_terminal) {
    return std::make_shared<ProgramOutput>(
        as_terminal, spec.terminal,
        [this, stream](std::string_view bytes) { emit(stream, bytes); });
  };
  const std::array outputs = {output(OutputStream::out, spec.terminal.on_stdout),
                              output(OutputStream::err, spec.terminal.on_stderr)};
  start_process(environment,
                {open_stdin().get(), outputs[0]->write_end(), outputs[1]->write_end()});
  std::ranges::for_each(outputs, &ProgramOutput::start);

  {
    const Alarm limit(spec.resources.time.value(), [this] { stop(EndCause::time_limit, false); });
    const ExitStatus status = co_await m_process->wait();
    m_ended.status = status.code;
    m_ended.signal = status.signal;
  }
  if (m_ended.signal == SIGTERM && m_ended.cause == EndCause::exited) {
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

void JobRun::start_process(const Environment& environment, StandardStreams streams) {
  const JobSpec& spec = m_order.spec;
  Command command{.argv = spec.args, .environment = environment, .folder = m_folder.path()};
  std::string program = spec.remote ? spec.program : "./" + spec.program;
  if (program.starts_with("~/")) {
    program.replace(0, 1, variable(environment, "HOME").value_or("~"));
  }
  command.argv.insert(command.argv.begin(), program);
  m_folder.remember(spec.files);
  try {
    m_process.emplace(command, streams);
  } catch (const Error& error) {
    if (error.problem() != Problem::not_found) {
      throw;
    }
    explain_missing_program(spec, m_folder.path() / program);
  }
  m_started.at = wall_clock();
  m_exchange->send(make_frame(m_started));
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

void JobRun::evict(Interval held_for) {
  const Duration limit = m_order.spec.resources.time.value();
  const bool at_limit = held_for + std::min<Interval>(k_limit_slack, limit / 10) >= limit;
  stop(at_limit ? EndCause::time_limit : EndCause::scheduler, false);
}

void JobRun::stop(EndCause cause, bool force) {
  const bool ended_by_itself = m_ended.status || (m_ended.signal && m_ended.signal != SIGTERM);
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

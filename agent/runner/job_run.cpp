#include "agent/runner/job_run.hpp"

#include <fcntl.h>

#include <csignal>

#include "agent/debug/gdbserver.hpp"
#include "agent/debug/meeting.hpp"
#include "agent/runner/job_paths.hpp"
#include "agent/runner/launcher.hpp"
#include "agent/runner/node_build.hpp"
#include "agent/runner/run_time_limit.hpp"
#include "common/files.hpp"
#include "common/output_room.hpp"
#include "common/system.hpp"
#include "schema/hold.hpp"

namespace gpurun {
namespace {

/// How long after the program's death the runner may hear that the scheduler ended it.
constexpr Interval k_eviction_lag = 200ms;
/// The scheduler's clock starts before the runner's.
constexpr Interval k_limit_slack = 10s;
/// Nobody fetches from a job that is over sooner.
constexpr Interval k_mark_delay = 100ms;

[[noreturn]] void explain_missing_program(const JobSpec& spec, const Command& command) {
  if (!is_directory(command.folder)) {
    fail(Problem::refused, "--workdir {} is no folder on {}; check the path", command.folder,
         host_name());
  }
  const bool is_path = contains(command.argv[0], "/");
  if (const Fd file = is_path ? try_open_file(command.folder / command.argv[0], O_RDONLY) : Fd()) {
    const std::string first_line = split(read_at(file.get(), 0, 256), '\n').front();
    fail(Problem::refused, "{} cannot start on {}, which lacks its interpreter{}", spec.program,
         host_name(), first_line.starts_with("#!") ? "; change the line " + first_line : "");
  }
  fail(Problem::refused,
       "{} was not found on {}; give its full path there, or a --module that has it", spec.program,
       host_name());
}

/// Slurm's SIGTERM and Grid Engine's SIGUSR2 go to every process, and may reach the program first.
bool may_be_evicted(const ExitStatus& status) {
  return status.signal == SIGTERM || status.signal == SIGUSR2;
}

}  // namespace

JobRun::JobRun(StartJob order, Session& session, std::string transfer_failure)
    : m_order(std::move(order)),
      m_session(session),
      m_transfer_failure(std::move(transfer_failure)),
      m_workspace(session.folder.site().jobs() / m_order.job),
      m_input(std::make_shared<ProgramInput>(
          [exchange = session.exchange, job = m_order.job](uint64_t offset) {
            exchange->send(make_frame(InputTaken{job, offset}));
          })),
      m_processes(m_order.spec.terminal, std::bind_front(&JobRun::emit, this)),
      m_ended{.job = m_order.job} {}

Task<> JobRun::run() {
  m_running = true;
  try {
    claim();
    fit_time_limit();
    co_await await_blobs();
    co_await fill_workspace();
    JobSetup setup = co_await set_up_job(m_order, m_session, m_workspace.path());
    throw_if_stopped();
    if (!setup.problems.empty()) {
      m_ended.wanted_libraries = setup.wanted_libraries;
      decline(EndCause::unfit, join(setup.problems, "\n"));
    }
    co_await run_program(std::move(setup));
  } catch (const std::exception& error) {
    if (!is_stopped()) {
      const bool can_be_resent = problem_of(error) == Problem::missing_blobs;
      m_ended.cause = can_be_resent ? EndCause::blobs_missing : EndCause::error;
      m_ended.message = error.what();
    }
  }
  co_await m_processes.finish();
  m_running = false;
  m_instruments.finish();
  co_await collect_results();
}

void JobRun::report_end() {
  m_input->close();
  m_ended.at = wall_clock();
  m_ended.held_for = m_session.age();
  m_ended.status = m_status.code;
  m_ended.signal = m_status.signal;
  m_session.exchange->send(make_frame(m_ended));
}

void JobRun::claim() {
  if (!m_order.is_founder && m_session.folder.claim(m_order.job) != Claim::won) {
    decline(EndCause::out_of_time, "its hold was taken for dead");
  }
}

void JobRun::fit_time_limit() {
  if (!m_session.hold) {
    return;
  }
  // The first job may have the whole of the hold's time, less the moment that it took to start.
  const Duration left =
      m_session.hold->time - (m_session.age() > k_limit_slack ? m_session.age() : 0s);
  const auto limit =
      time_in_hold(m_order.spec.resources.time.value(), m_order.time_is_stated, left);
  if (!limit) {
    decline(EndCause::out_of_time,
            formatted("the hold has only {} left", format_duration(std::max(left, 0s))));
  }
  m_order.spec.resources.time = limit;
}

Task<> JobRun::await_blobs() {
  FindBlobs wanted{blobs_of(m_order.spec, m_order.libraries)};
  m_session.blobs->touch(wanted.blobs);
  const bool waits = m_order.blobs_may_be_late && m_transfer_failure.empty();
  const Deadline deadline = Clock::now() + (waits ? m_session.file_delay : 0s);
  for (bool refreshed = false;; refreshed = true) {
    std::erase_if(wanted.blobs, [this](const Blob& blob) { return m_session.blobs->has(blob); });
    if (wanted.blobs.empty()) {
      co_return;
    }
    throw_if_stopped();
    if (refreshed && Clock::now() >= deadline) {
      decline(
          EndCause::blobs_missing,
          !m_transfer_failure.empty()
              ? m_transfer_failure
              : formatted("the job's files in {} did not show on {}; raise the site's file_delay",
                          m_session.folder.site().blobs(), host_name()));
    }
    co_await sleep_for(refreshed ? k_late_file_poll : 0s);
    refresh_folder(m_session.folder.site().blobs());
  }
}

Task<> JobRun::fill_workspace() {
  const std::function<void()> fill = [this] {
    remove_tree(m_session.folder.scratch());
    m_workspace.fill(m_order.spec, std::bind_front(&AllocationFolder::blob, m_session.folder),
                     home_folder(), std::exchange(m_session.spare, std::nullopt));
  };
  co_await offload(fill);
  throw_if_stopped();
}

Command JobRun::program_command(Environment environment) const {
  const JobSpec& spec = m_order.spec;
  Command command{.folder = working_folder(spec, m_workspace.path())};
  if (spec.remote) {
    command.argv = {with_home(spec.program)};
  } else {
    command.argv = {(spec.workdir ? m_workspace.path() : ".") / spec.program};
  }
  append(command.argv, spec.args);
  environment["PWD"] = command.folder;
  if (!spec.terminal.type.empty() && !spec.env.contains("TERM")) {
    environment["TERM"] = spec.terminal.type;
  }
  if (!spec.terminal.full) {
    m_session.preload->add_to(environment);
  }
  command.environment = std::move(environment);
  return command;
}

Task<> JobRun::run_program(JobSetup setup) {
  const JobSpec& spec = m_order.spec;
  const RunTimeLimit limit(spec.resources.time.value(),
                           [this] { stop(EndCause::time_limit, false); });
  m_started = setup.started;
  const Path program = m_workspace.path() / spec.program;
  if (setup.needs_build) {
    const RunCompiler run = std::bind_front(&JobRun::run_compiler, this);
    co_await build_on_node(m_order, m_session.folder, setup, program, run);
    throw_if_stopped();
  }
  if (!spec.remote) {
    buffer_static_program_by_line(program);
  }

  Command command = program_command(setup.environment);
  command.limits = setup.limits;
  if (spec.debug) {
    command.argv = under_gdbserver(command.argv, setup.tools.gdbserver,
                                   meeting_place(m_session.folder, spec.debug->meeting));
  }
  m_workspace.mark();
  try {
    m_processes.start_program(
        wrapped(m_instruments.attach(command, setup, m_workspace.path()), m_order,
                m_session.folder),
        setup.tools.program || !m_order.launch_wrapper.empty(),
        spec.stdin_file ? open_file(m_session.folder.blob(*spec.stdin_file), O_RDONLY) : Fd(),
        spec.attachment == Attachment::detached ? nullptr : m_input);
  } catch (const Error& error) {
    if (error.problem() != Problem::not_found || !m_order.launch_wrapper.empty()) {
      throw;
    }
    explain_missing_program(spec, command);
  }
  announce_start();
  m_instruments.start(setup);
  const Alarm allow_fetching(k_mark_delay, [this] {
    try {
      m_workspace.save_mark();
    } catch (const Error&) {
      return;  // Its results are listed at its end all the same.
    }
  });
  m_status = co_await m_processes.wait();
  m_status = m_instruments.program_status(m_status);
  if (may_be_evicted(m_status) && !is_stopped()) {
    co_await m_stopped.wait(Clock::now() + k_eviction_lag);
  }
}

Task<bool> JobRun::run_compiler(Command command) {
  m_processes.start_tool(wrapped(std::move(command), m_order, m_session.folder));
  announce_start();
  const ExitStatus status = co_await m_processes.wait();
  if (status.signal == SIGINT && m_interrupts > 0) {
    stop(EndCause::stopped, true);
    m_status = status;
  }
  co_await m_processes.finish();
  co_return status.code == 0;
}

void JobRun::announce_start() {
  if (auto started = std::exchange(m_started, std::nullopt)) {
    started->job = m_order.job;
    started->at = wall_clock();
    started->time_limit = m_order.spec.resources.time.value();
    started->folder = m_workspace.path();
    m_session.exchange->send(make_frame(*started));
  }
}

Task<> JobRun::collect_results() {
  Results results;
  const std::function<void()> list = [&] { results = m_workspace.results(); };
  co_await offload(list);
  const bool is_spare = results.empty();
  if (!is_spare) {
    m_ended.folder = m_workspace.path();
    m_ended.results = std::move(results.files);
    m_ended.has_more_results = results.has_more;
  }
  report_end();
  if (is_spare && !m_session.spare) {
    m_session.spare = std::move(m_workspace);
  } else {
    const std::function<void()> tidy = [this] { m_workspace.tidy(); };
    co_await offload(tidy);
  }
}

void JobRun::emit(OutputStream stream, std::string_view bytes) {
  const Path& folder = m_session.folder.path();
  const bool is_crowding = would_crowd_disk(folder, m_ended.output_bytes, bytes.size());
  m_ended.output_bytes += bytes.size();
  m_session.exchange->send(make_frame(Output{m_order.job, stream}, bytes));
  m_instruments.hear(stream, bytes);
  if (!m_ended.message.empty()) {
    return;
  }
  if (const auto failure = m_session.exchange->failure()) {
    // Its output would pile up in memory, or be lost.
    m_ended.message = *failure + "; free some space there, or set the site's work_dir";
  } else if (is_crowding) {
    m_ended.message = formatted(
        "stopped, since its output was about to fill the disk of {}; free some space there, or set "
        "the site's work_dir",
        folder);
  } else if (m_ended.output_bytes > m_order.max_output.bytes) {
    m_ended.message = formatted(
        "stopped after printing more than {}; have it write to a file, or raise the site's "
        "max_output",
        format_size(m_order.max_output.bytes));
  } else {
    return;
  }
  stop(EndCause::error, true);
}

void JobRun::obey(const Frame& order) {
  if (order.kind == FrameKind::input) {
    m_input->add(order.as<Input>(), order.body);
  } else if (order.kind == FrameKind::stop_job) {
    stop(EndCause::stopped, order.as<StopJob>().force);
  } else if (order.kind == FrameKind::resize_terminal) {
    m_processes.resize(order.as<ResizeTerminal>().size);
  } else if (order.kind == FrameKind::interrupt_job) {
    const int count = order.as<InterruptJob>().count;
    if (count > std::exchange(m_interrupts, std::max(count, m_interrupts))) {
      m_processes.interrupt();
    }
  }
}

void JobRun::evict(bool by_force) {
  if (by_force && m_ended.message.empty()) {
    m_ended.message = "its runner was killed on " + host_name();
  }
  const Duration limit =
      m_session.hold ? m_session.hold->time : m_order.spec.resources.time.value();
  const bool at_limit = m_session.age() + std::min<Interval>(k_limit_slack, limit / 10) > limit;
  stop(at_limit ? EndCause::time_limit : EndCause::scheduler, false);
}

void JobRun::stop(EndCause cause, bool force) {
  const bool ended_by_itself = m_status.code || (m_status.signal && !may_be_evicted(m_status));
  if (!is_stopped() && !ended_by_itself) {
    m_ended.cause = cause;
  }
  m_stopped.notify();
  if (m_running) {
    // A wrapper may start the program where only a signal that it passes on can reach.
    m_processes.terminate(force && m_order.launch_wrapper.empty());
  }
}

void JobRun::decline(EndCause cause, const std::string& message) {
  m_ended.cause = cause;
  m_ended.message = message;
  throw Error(Problem::refused, message);
}

void JobRun::throw_if_stopped() const {
  if (is_stopped()) {
    fail(Problem::conflict, "stopped before it started");
  }
}

}  // namespace gpurun

#include "client/ide/debug_session.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "client/console.hpp"
#include "client/follower.hpp"
#include "client/job_narrator.hpp"
#include "common/binary/elf_file.hpp"
#include "common/files.hpp"
#include "common/process.hpp"
#include "common/socket.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

/// gdb gives up after a few silences of 2 s.
constexpr Interval k_filler_interval = 400ms;
/// Output takes another path than the debugger's packets, and may be this much later.
constexpr Interval k_output_lag = 50ms;
constexpr int k_most_output_waits = 100;
constexpr Interval k_leaving_time = 1s;

/// The debugger's side of a session. It hears of the program's end only after the last output has
/// been shown: from then on, gdb no longer reads the stderr of a `target remote |` command.
class AfterOutput final : public Stream {
 public:
  AfterOutput(std::shared_ptr<Stream> debugger, std::string job)
      : m_debugger(std::move(debugger)), m_job(std::move(job)) {}

  Task<size_t> read_some(std::span<char> buffer) override { return m_debugger->read_some(buffer); }
  void close() override { m_debugger->close(); }

  Task<bool> write(std::string_view bytes) override {
    // A `$` is only ever the start of a packet; these two report an exit and a fatal signal.
    if (contains(bytes, "$W") || contains(bytes, "$X")) {
      co_await catch_up();
    }
    co_return co_await m_debugger->write(bytes);
  }

 private:
  Task<> catch_up() {
    GatewayClient gateway;
    for (int waits = 0; waits < k_most_output_waits; ++waits) {
      co_await sleep_for(k_output_lag);
      const auto job = co_await gateway.get<Job>(job_path(m_job));
      if (job.output_bytes <= console().output_shown()) {
        co_return;
      }
    }
  }

  std::shared_ptr<Stream> m_debugger;
  std::string m_job;
};

/// The arguments that give gdb the program's symbols from here. With none it reads the node's copy.
Strings symbol_arguments(const JobSpec& typed, const Job& job) {
  if (typed.remote) {
    return {};
  }
  const Path program = absolute(locate_program(typed.program));
  if (!elf_architecture(MappedFile(program).bytes())) {
    return {};
  }
  // With shipped libraries, the node's copy has other headers, and gdb has to go by those.
  return {(job.shipped.empty() ? "--se=" : "--symbols=") + program.native()};
}

/// A Unix socket in the user's private folder, under a path that gdb takes as one short word.
class PrivateSocket {
 public:
  explicit PrivateSocket(const Path& folder) : m_name(random_hex(8) + ".socket") {
    make_private_folder(folder);
    m_folder = open_file(folder, O_PATH | O_DIRECTORY);
    m_listener = std::make_shared<AsyncFd>(listen_unix(folder / m_name));
  }
  PrivateSocket(const PrivateSocket&) = delete;
  PrivateSocket& operator=(const PrivateSocket&) = delete;
  ~PrivateSocket() { remove(); }

  std::string path() const {
    return formatted("/proc/{}/fd/{}/{}", getpid(), m_folder.get(), m_name);
  }
  const std::shared_ptr<AsyncFd>& listener() const { return m_listener; }
  void remove() const { unlinkat(m_folder.get(), m_name.c_str(), 0); }

 private:
  std::string m_name;
  Fd m_folder;
  std::shared_ptr<AsyncFd> m_listener;
};

Task<> close_at_end(Process process, std::shared_ptr<AsyncFd> listener) {
  co_await process.wait();
  listener->close();
}

}  // namespace

DebugSession::DebugSession(const Invocation& invocation, std::optional<Debugger> debugger)
    : m_invocation(invocation), m_debugger(std::move(debugger)) {
  if (invocation.stdio) {
    m_client = take_stdio();
  } else if (invocation.port) {
    m_port.emplace(*invocation.port, Strangers::refused);
  }
}

Task<> DebugSession::keep_debugger_waiting() {
  const Finally done([this] { m_no_more_filler.notify(); });
  if (m_port) {
    m_client = co_await m_port->accept();
    m_port->close();
  }
  // Between packets gdb skips any byte, and starts its time-out again.
  while (m_client && !m_server_is_ready) {
    co_await m_waiting_over.wait(Clock::now() + k_filler_interval);
    if (!m_server_is_ready) {
      const bool is_there = co_await m_client->write("\n");
      if (!is_there) {
        console().exit_interrupted();  // The job is bound to this process.
      }
    }
  }
}

Task<Job> DebugSession::attend(GatewayClient& gateway, const JobSpec& spec, std::string id) {
  m_job_id = id;
  JobNarrator narrator(true);
  bool is_serving = false;
  const auto on_update = [&](const Job& job) {
    narrator.update(job);
    if (job.state == JobState::running && !std::exchange(is_serving, true)) {
      spawn(serve(job, spec.debug.value().meeting), shared_from_this());
    }
    return true;
  };
  const FollowOptions options{.show_output = true,
                              .as_owner = true,
                              .feed_stdin = m_port || m_invocation.stdio,
                              .on_update = on_update};
  Job job = co_await follow_job(gateway, id, options);
  if (m_port) {
    m_port->close();
  }
  m_job_ended.notify();
  if (m_ungreeted) {
    m_ungreeted->close();
  }
  if (is_serving) {
    co_await m_served.wait_past(0);
  }
  if (m_was_cancelled && job.state == JobState::cancelled) {
    // Otherwise the job's own end explains the failure.
    if (m_failure) {
      throw Error(*m_failure);
    }
    job.state = JobState::succeeded;
  }
  if (job.state == JobState::succeeded) {
    job.exit_code = m_debugger_status;
  }
  co_return job;
}

Task<> DebugSession::serve(Job job, std::string meeting) {
  const Finally done([this] { m_served.notify(); });
  try {
    co_await connect_debugger(job, meeting);
  } catch (const Error& error) {
    m_failure = error;
  }
  // A gdbserver that has lost its debugger leaves only when the program next stops.
  const bool has_ended = co_await m_job_ended.wait_past(0, Clock::now() + k_leaving_time);
  if (!has_ended) {
    m_was_cancelled = true;
    const CancelRequest at_once{true};
    co_await m_gateway.post<Job>(job_path(job.id) + "/cancel", at_once);
  }
}

Task<> DebugSession::connect_debugger(const Job& job, std::string meeting) {
  const TunnelRequest request{.to = TunnelTarget::gdbserver, .job = job.id, .meeting = meeting};
  const auto tunnel = co_await open_tunnel(m_gateway, request);
  const Finally hang_up([&] { tunnel->close(); });
  if (m_job_ended.count() > 0) {
    co_return;
  }
  m_ungreeted = tunnel;
  const TunnelGreeting server = co_await await_greeting(*tunnel);
  m_ungreeted.reset();
  if (const auto mismatch = explain_mismatch(m_debugger, server.cuda)) {
    console().complain(*mismatch);
  }
  co_await write_line(*tunnel, to_json(TunnelGreeting()));
  if (m_invocation.stdio || m_port) {
    co_await carry(tunnel);
    co_return;
  }
  std::optional<Debugger> debugger;
  if (!server.cuda && m_debugger.value().cuda && !m_invocation.debugger) {
    debugger = co_await find_debugger("gdb");  // cuda-gdb refuses a plain gdbserver.
  }
  co_await run_debugger(job, debugger.value_or(*m_debugger), tunnel);
}

Task<> DebugSession::carry(std::shared_ptr<Stream> tunnel) {
  if (m_port && !m_client) {
    console().complain(formatted("Listening on port {}", m_port->number()));
  }
  m_server_is_ready = true;
  m_waiting_over.notify();
  co_await m_no_more_filler.wait_past(0);
  if (m_client) {
    const auto debugger = std::make_shared<AfterOutput>(m_client, m_job_id);
    co_await join_streams(debugger, tunnel);
  }
}

Task<> DebugSession::run_debugger(const Job& job, Debugger debugger,
                                  std::shared_ptr<Stream> tunnel) {
  const PrivateSocket socket(m_gateway.home().state);
  Command command{.argv = {debugger.path, "--quiet"}, .shares_terminal = true};
  append(command.argv, symbol_arguments(m_invocation.job, job));
  append(command.argv, {"-ex", "set remotetimeout 60", "-ex", "target remote " + socket.path()});
  append(command.argv, m_invocation.client_args);
  console().say("it is stopped at its start: set breakpoints, then 'continue' in place of 'run'");
  console().on_interrupt([] {});  // The debugger hears Ctrl-C too, and stops the program.
  const Process process(command, {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO});
  spawn(close_at_end(process, socket.listener()));
  Fd connection = co_await accept_one(*socket.listener());
  socket.remove();
  if (connection) {
    const auto stream =
        std::make_shared<AfterOutput>(std::make_shared<AsyncFd>(std::move(connection)), m_job_id);
    co_await join_streams(stream, tunnel);
  }
  tunnel->close();
  const ExitStatus status = co_await process.wait();
  m_debugger_status = status.as_in_shell();
  console().on_interrupt({});
}

}  // namespace gpurun

#include "client/gateway_start.hpp"

#include <unistd.h>

#include <csignal>

#include "common/process.hpp"
#include "common/socket.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

constexpr Duration k_start_limit = 20s;

/// Returns when the gateway listens, or has found that another one is starting or stopping.
Task<> start_gateway(const Home& home) {
  Command command{.argv = {installation() / "bin/gpurun-gateway", "--detach"},
                  .environment = current_environment(),
                  .folder = "/"};
  if (command.environment->contains("GPURUN_HOME")) {
    (*command.environment)["GPURUN_HOME"] = own_variable("GPURUN_HOME") ? home.config : "";
  }
  Pipe pipe = make_pipe();
  const Process gateway(command, {.err = pipe.write_end.get()});
  pipe.write_end.close();

  AsyncFd errors(std::move(pipe.read_end));
  const Alarm limit(k_start_limit, [&] { errors.close(); });
  const std::string complaint = co_await read_until_end(errors);
  if (!complaint.empty() && !connect_if_running(home)) {
    const Alarm patience(1s, [&] { gateway.signal(SIGKILL); });
    const ExitStatus status = co_await gateway.wait();
    if (status.code != k_exit_gateway_running) {
      fail(Problem::system, "the gateway cannot start: {}", trim(complaint));
    }
  }
}

}  // namespace

Fd connect_if_running(const Home& home) {
  Fd socket = connect_unix(home.socket());
  if (socket && peer_user(socket.get()) != geteuid()) {
    fail(Problem::unauthorized,
         "{} is another user's gateway; set GPURUN_HOME to a folder of your own", home.socket());
  }
  return socket;
}

Task<Fd> connect_or_start(const Home& home) {
  const Deadline deadline = Clock::now() + k_start_limit;
  for (Interval pause = 0ms; Clock::now() < deadline;
       pause = std::min<Interval>(pause + 20ms, 200ms)) {
    if (Fd socket = connect_if_running(home)) {
      co_return socket;
    }
    co_await sleep_for(pause);
    co_await start_gateway(home);
  }
  fail(Problem::system, "the gateway did not start within {}; see {}",
       format_duration(k_start_limit), home.log_file());
}

}  // namespace gpurun

// gpurun-gateway: keeps jobs and links, and serves the API. `gpurun` starts it when it is needed.
#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "common/network.hpp"
#include "common/socket.hpp"
#include "common/system.hpp"
#include "server/api/api_server.hpp"
#include "server/group/group.hpp"
#include "server/link/askpass.hpp"
#include "server/log.hpp"
#include "server/state_folder.hpp"

namespace gpurun {
namespace {

constexpr std::string_view k_usage =
    "usage: gpurun-gateway [--detach]\n"
    "Serves gpurun's API for this user and, if there is a group.toml, for a group.\n"
    "--detach closes stderr once it is listening.\n";

/// Whoever started the gateway reads its stderr until then.
void detach_stderr(const Home& home) {
  const Fd crash_log = open_file(home.state / "crash.log", O_WRONLY | O_CREAT | O_APPEND);
  dup2(crash_log.get(), STDERR_FILENO);
}

Task<int> serve_until_stopped(Gateway& gateway, bool detach) {
  Fd port = listen_tcp(Reach::loopback);
  gateway.url = formatted("http://127.0.0.1:{}", port_of(port.get()));
  const auto admission = std::make_shared<Admission>(gateway);
  if (Group* group = gateway.group) {
    serve_api(admission, listen_at(Endpoint::parse(group->settings().listen)), Entrance::group);
    group->recover();
    log::info("serving a group at {}", group->settings().url);
  }
  gateway.jobs.recover();
  serve_api(admission, listen_unix(gateway.home.socket()), Entrance::socket);
  serve_api(admission, std::move(port), Entrance::port);
  const SignalWatch signals({SIGTERM, SIGINT, SIGHUP},
                            [&](int /*signal*/) { gateway.stop_wanted.notify(); });
  log::info("gateway {} started as process {}, at {}", own_version(), getpid(), gateway.url);
  if (detach) {
    detach_stderr(gateway.home);
  }
  co_await gateway.stop_wanted.wait();
  log::info("gateway stopped");
  co_return 0;
}

int run_gateway(bool detach) {
  const Home home = Home::locate();
  const StateFolder state(home);
  log::open(home.log_file());
  on_stray_error([](const std::exception& error) { log::warning("{}", error.what()); });
  raise_descriptor_limit();
  const auto settings = load_group_settings(home);
  // Suspended coroutines still refer to these when the process ends.
  static auto* const group = settings ? new Group(home, *settings) : nullptr;
  static auto* const gateway = new Gateway{.home = home, .token = state.token(), .group = group};
  run_event_loop(serve_until_stopped(*gateway, detach));
  if (group != nullptr) {
    group->close();
  }
  gateway->database.close();
  state.release();
  return 0;
}

int dispatch(const Strings& arguments) {
  if (const auto socket = own_variable(k_askpass_variable)) {
    return run_askpass(*socket, join(arguments, " "));
  }
  if (arguments.empty() || arguments == Strings{"--detach"}) {
    return run_gateway(!arguments.empty());
  }
  write_all(STDOUT_FILENO, k_usage, "stdout");
  return arguments == Strings{"--help"} ? 0 : k_exit_own_failure;
}

}  // namespace
}  // namespace gpurun

int main(int argc, char** argv) {
  try {
    return gpurun::dispatch({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::ignore = gpurun::try_write_all(STDERR_FILENO, gpurun::formatted("{}\n", error.what()));
    return gpurun::problem_of(error) == gpurun::Problem::conflict ? gpurun::k_exit_gateway_running
                                                                  : gpurun::k_exit_own_failure;
  }
}

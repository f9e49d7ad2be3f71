// gpurun-agent: one static program for all that runs at a site. Only gpurun calls it.
#include <openssl/crypto.h>
#include <unistd.h>

#include "agent/debug/gdbserver.hpp"
#include "agent/local_scheduler.hpp"
#include "agent/login_shell.hpp"
#include "agent/relay/relay.hpp"
#include "agent/runner/guard.hpp"
#include "agent/runner/launcher.hpp"
#include "agent/runner/runner.hpp"
#include "agent/ssh/ssh_host.hpp"
#include "agent/task_epilog.hpp"

namespace gpurun {
namespace {

int dispatch(const Path& own_name, const Strings& arguments) {
  const auto is = [&](std::string_view command, size_t operand_count) {
    return arguments.size() == operand_count + 1 && arguments[0] == command;
  };
  if (is_gdbserver_name(own_name)) {
    stand_in_for_gdbserver(arguments);
  }
  if (arguments.size() > 3 && arguments[0] == "gdbserver") {
    serve_program(arguments[1], arguments[2], {arguments.begin() + 3, arguments.end()});
  }
  if (is("debuggee", 1)) {
    start_debuggee();
  }
  if (is("ssh-session", 1)) {
    start_ssh_session(arguments[1]);
  }
  if (is("ssh-host", 1)) {
    return host_ssh(arguments[1]);
  }
  if (is("environment", 0)) {
    return print_environment();
  }
  if (is("launch", 1)) {
    return run_event_loop(launch_from_file(arguments[1]));
  }
  if (is(k_task_epilog, 0)) {
    return run_event_loop(give_back_if_srun_is_gone());
  }
  // The site's openssl.cnf may load providers, which a static program cannot do.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, nullptr);
  if (is("relay", 0)) {
    return run_event_loop(run_relay());
  }
  if (is("run", 2)) {
    const Duration file_delay = parse_duration(arguments[2]);
    return run_guarded([&] { return run_event_loop(run_allocation(arguments[1], file_delay)); });
  }
  if (is("local-submit", 1)) {
    return submit_locally(arguments[1]);
  }
  if (is("local-list", 0)) {
    return list_local_runners();
  }
  if (is("local-cancel", 1)) {
    return cancel_local_runner(arguments[1]);
  }
  if (is("--version", 0)) {
    write_all(STDOUT_FILENO, "gpurun-agent " GPURUN_VERSION "\n", "stdout");
    return 0;
  }
  fail(Problem::invalid, "this program is started by gpurun; see 'gpurun --help'");
}

}  // namespace
}  // namespace gpurun

int main(int argc, char** argv) {
  try {
    return gpurun::dispatch(argv[0], {argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::ignore =
        gpurun::try_write_all(STDERR_FILENO, gpurun::formatted("gpurun-agent: {}\n", error.what()));
    return 1;
  }
}

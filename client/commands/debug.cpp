// debug.
#include "client/commands/submit.hpp"
#include "client/ide/debug_session.hpp"
#include "common/system.hpp"

namespace gpurun {

Task<int> debug_command(const Invocation& invocation) {
  if (invocation.job.program.empty()) {
    fail(Problem::invalid, "name the program to debug, as in: gpurun debug ./a.out");
  }
  const bool only_serves = invocation.stdio || invocation.port;
  if (invocation.stdio && invocation.port) {
    fail(Problem::invalid, "give either --stdio or --port");
  }
  if (only_serves && !invocation.client_args.empty()) {
    fail(Problem::invalid, "with --stdio or --port you start the debugger; leave out --gdb-arg");
  }
  const std::optional<Debugger> debugger = co_await find_debugger(invocation.debugger);
  if (!debugger && !only_serves) {
    fail(Problem::not_found,
         "there is no cuda-gdb or gdb here; install the toolkit's cuda-gdb, or name one with "
         "--debugger");
  }
  Invocation launch = invocation;
  launch.job.debug = {random_hex(8), debugger ? debugger->cuda : std::nullopt};
  if (launch.job.program.ends_with(".cu")) {
    append(launch.packing.nvcc_args, {"-g", "-G"});
  }
  const auto session = std::make_shared<DebugSession>(invocation, debugger);
  spawn(session->keep_debugger_waiting(), session);
  const Attend attend = std::bind_front(&DebugSession::attend, session);
  co_return co_await launch_program(launch, Attachment::bound, attend);
}

}  // namespace gpurun

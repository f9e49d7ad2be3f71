#include "client/ide/debugger.hpp"

#include "common/fit/nvidia.hpp"
#include "common/process.hpp"
#include "common/system.hpp"

namespace gpurun {

Task<std::optional<Debugger>> find_debugger(std::optional<std::string> named) {
  const std::string folders = formatted("{}:{}/bin", own_variable("PATH").value_or(""),
                                        own_variable("CUDA_HOME").value_or("/usr/local/cuda"));
  const Strings names = named ? Strings{*named} : Strings{"cuda-gdb", "gdb"};
  for (const auto& name : names) {
    const Command ask{.argv = {find_program(name, folders).value_or(name), "--version"}};
    const CommandResult banner = co_await capture(ask, "", 30s);
    if (banner.status == 0) {
      const auto release = cuda_gdb_release(banner.out);
      Debugger debugger{ask.argv[0],
                        release ? std::optional(format_version(*release)) : std::nullopt};
      co_return debugger;
    }
    if (named) {
      fail(Problem::not_found, "the debugger does not run ({}); check --debugger",
           last_lines(banner.err, 2));
    }
  }
  co_return std::nullopt;
}

std::optional<std::string> explain_mismatch(const std::optional<Debugger>& debugger,
                                            const std::optional<std::string>& server_cuda) {
  if (!debugger || debugger->cuda == server_cuda) {
    return std::nullopt;
  }
  if (!server_cuda) {
    return "the node has no cuda-gdbserver, so only host code can be debugged, and with plain gdb; "
           "name a module that has one with --module";
  }
  if (!debugger->cuda) {
    return formatted("plain gdb sees only host code; to stop in kernels, install cuda-gdb {}",
                     *server_cuda);
  }
  return formatted(
      "your cuda-gdb is {0} and the node's cuda-gdbserver is {1}, and they end the program at its "
      "first CUDA call unless their debugger APIs are the same; install cuda-gdb {1}, name a CUDA "
      "{0} module with --module, or run the node's own cuda-gdb in 'gpurun ssh'",
      *debugger->cuda, *server_cuda);
}

}  // namespace gpurun

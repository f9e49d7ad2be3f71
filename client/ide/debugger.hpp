// The debugger on this machine, and whether it can talk to the node's gdbserver.
#pragma once

#include "common/async.hpp"
#include "schema/text.hpp"

namespace gpurun {

struct Debugger {
  Path path;
  /// Its CUDA release, as in `13.0`; unset for a plain gdb.
  std::optional<std::string> cuda;
};

/// The one that was named; or else cuda-gdb, from the PATH or the toolkit; or else gdb.
Task<std::optional<Debugger>> find_debugger(std::optional<std::string> named);

/// What the user should know before `debugger` meets a gdbserver of that CUDA release, or a plain
/// one.
std::optional<std::string> explain_mismatch(const std::optional<Debugger>& debugger,
                                            const std::optional<std::string>& server_cuda);

}  // namespace gpurun

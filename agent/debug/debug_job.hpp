// A job whose program runs under a gdbserver.
#pragma once

#include "agent/allocation_folder.hpp"
#include "common/process.hpp"
#include "schema/journal.hpp"

namespace gpurun {

/// What is started in place of `program`. Throws if the node has no gdbserver.
Task<Command> under_gdbserver(Command program, const StartJob& order,
                              const AllocationFolder& allocation);

}  // namespace gpurun

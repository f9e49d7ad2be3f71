// Compiles a job's sources on the node, with the nvcc that its environment has.
#pragma once

#include "agent/runner/job_setup.hpp"
#include "common/process.hpp"

namespace gpurun {

/// Runs a command as part of the job, with all its output on the job's stderr. True if it
/// succeeded.
using RunCompiler = std::function<Task<bool>(Command)>;

/// Leaves the program at `target`. Throws if it does not compile.
Task<> build_on_node(const StartJob& order, const AllocationFolder& allocation,
                     const JobSetup& setup, Path target, RunCompiler run);

}  // namespace gpurun

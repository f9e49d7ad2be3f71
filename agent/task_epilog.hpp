// Only srun gives back an allocation that it made. If it has died, with the login node say, the GPU
// would stay taken until the time limit. Slurm runs a task epilog however the runner has ended.
#pragma once

#include "common/async.hpp"
#include "schema/text.hpp"

namespace gpurun {

void install_task_epilog(const Path& agents);
/// What that script runs: `gpurun-agent task-epilog`.
Task<int> give_back_if_srun_is_gone();

}  // namespace gpurun

// The runner: what the scheduler starts on the GPU node. It claims its allocation, takes orders,
// and runs its job, or as a hold one job after another. It needs nobody to be listening.
#pragma once

#include "common/async.hpp"
#include "schema/text.hpp"

namespace gpurun {

/// `file_delay`: how long a file that the relay wrote may take to show here.
Task<int> run_allocation(Path folder, Duration file_delay);

}  // namespace gpurun

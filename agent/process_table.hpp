// The machine's processes, as /proc shows them.
#pragma once

#include <sys/types.h>

#include "common/process.hpp"

namespace gpurun {

/// Those that this user owns.
std::vector<pid_t> own_processes();
Strings command_line_of(pid_t process);
/// With that of its children that have ended.
Interval cpu_time_of(pid_t process);

/// These and all below them. Below a subreaper are those too that have left their session or lost
/// their parent.
std::vector<pid_t> families_of(std::vector<pid_t> heads);

/// Signals every process below this one, and returns how many there were.
size_t signal_descendants(int signal);
/// From now on, that leaves out this child and all below it.
void spare_from_sweeps(Process child);

}  // namespace gpurun

// The machine's processes, as /proc shows them.
#pragma once

#include <sys/types.h>

#include "schema/text.hpp"

namespace gpurun {

/// Those that this user owns.
std::vector<pid_t> own_processes();
Strings command_line_of(pid_t process);

/// Signals every process below this one, and returns how many there were. A subreaper
/// finds those too that have left their session or lost their parent.
size_t signal_descendants(int signal);

}  // namespace gpurun

// The three commands that stand where a scheduler's would, for site `local`.
#pragma once

#include "schema/text.hpp"

namespace gpurun {

/// Starts the script on stdin, detached, and prints its process id.
int submit_locally(const Path& log);
/// Prints "PID|ALLOCATION" for each of this user's runners.
int list_local_runners();
int cancel_local_runner(const std::string& allocation);

}  // namespace gpurun

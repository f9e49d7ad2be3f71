// Splits the runner in two, so that a SIGKILL to either half leaves no process of the job behind.
#pragma once

#include <functional>

namespace gpurun {

/// Runs `runner` in a child, to which the scheduler's signals are passed on as SIGTERM. The child
/// starts with SIGTERM blocked, and gets one too if this process dies. Returns 0 or 1: Grid Engine
/// would take other statuses, such as 99, as instructions.
int run_guarded(const std::function<int()>& runner);

}  // namespace gpurun

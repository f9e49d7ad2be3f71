// Splits the runner in two, so that a SIGKILL to either half leaves no process of the job behind.
#pragma once

#include <csignal>
#include <functional>

namespace gpurun {

constexpr int k_guard_died = SIGPWR;

/// Runs `runner` in a child, to which the scheduler's signals are passed on as SIGTERM, and which
/// gets k_guard_died if this process dies. It starts with both blocked. Returns 0 or 1: Grid Engine
/// would take other statuses, such as 99, as instructions.
int run_guarded(const std::function<int()>& runner);

}  // namespace gpurun

// How a job ends: from what the runner or the scheduler said, to what the user is told.
#pragma once

#include "schema/journal.hpp"
#include "server/scheduler/scheduler.hpp"
#include "server/store/records.hpp"

namespace gpurun {

struct Outcome {
  JobState state = JobState::failed;
  std::string reason;
  int exit_code = k_exit_own_failure;
};

Outcome outcome_of(const JobEnded& ended, const JobControl& control, Duration time_limit);

/// Stopped by the user with this signal before it could run.
Outcome withdrawn(int stop_signal);

/// The scheduler ended the allocation under a running job; `entry` has its version of events.
Outcome evicted(const Outcome& so_far, const QueueEntry& entry);

/// The allocation is stuck or gone, and no runner ever claimed it. `log` is its script's output.
Outcome never_started(const QueueEntry& entry, const std::string& log, const std::string& root);

/// The allocation is gone, and its runner left no last record.
Outcome vanished(const QueueEntry& entry, const std::string& log, const JobControl& control);

}  // namespace gpurun

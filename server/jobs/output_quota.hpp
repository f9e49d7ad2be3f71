// What becomes of a job whose output fills its user's quota or the gateway's disk: it is stopped,
// and the rest is lost.
#pragma once

#include "server/jobs/live_job.hpp"
#include "server/quota.hpp"

namespace gpurun {

/// Whether that many more bytes are to be stored. The first refusal stops the job, and is final.
bool admit_output(Quota& quota, LiveJob& job, uint64_t bytes);

/// For a job that has ended with less output than it printed.
Outcome outcome_of_missing_output(const LiveJob& job);

}  // namespace gpurun

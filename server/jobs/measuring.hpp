// Takes what a runner has measured of a job.
#pragma once

#include "server/jobs/output_quota.hpp"

namespace gpurun {

/// Any other record is ignored. A job goes on even if its measurements cannot be kept.
void take_measurement(const Frame& record, LiveJob& job, Quota& quota);

}  // namespace gpurun

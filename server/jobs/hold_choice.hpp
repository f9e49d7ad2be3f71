// Whether a job can run in a hold.
#pragma once

#include "schema/link.hpp"
#include "schema/site.hpp"
#include "server/store/records.hpp"

namespace gpurun {

/// Nothing if it can. `wanted` are its resources, with the site's defaults filled in.
std::optional<std::string> why_not_in(const AllocationRecord& allocation, const JobSpec& spec,
                                      const Resources& wanted, Timestamp now);

/// Nothing if its runner is this release's: another would ignore parts of a job's order.
std::optional<std::string> why_outdated(const AllocationRecord& allocation, const Welcome& site);

/// Nothing until the hold is granted.
std::optional<Duration> time_left(const HoldRecord& hold, Timestamp now);

}  // namespace gpurun

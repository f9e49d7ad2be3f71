// From what a user asked for to what a site is told.
#pragma once

#include "schema/journal.hpp"
#include "server/jobs/placement.hpp"
#include "server/sites/site.hpp"
#include "server/store/job_store.hpp"

namespace gpurun {

/// For one allocation.
struct Plan {
  JobPlan job;
  /// With no job's id yet.
  AllocationRecord allocation;
  /// Sonames of the libraries that the gateway has to hold.
  Strings libraries_kept;
};

/// The site must have been connected. Throws Problem::refused if the job is certain to fail.
Plan make_plan(const JobSpec& spec, const Site& site, const std::vector<NodeKind>& kinds);

StartJob start_order(const JobDetail& job, const Site& site, const AllocationRecord& allocation);

}  // namespace gpurun

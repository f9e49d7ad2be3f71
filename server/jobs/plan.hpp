// From what a user asked for to what a site is told.
#pragma once

#include "schema/api.hpp"
#include "server/jobs/placement.hpp"
#include "server/sites/node_catalog.hpp"
#include "server/sites/site.hpp"
#include "server/store/records.hpp"

namespace gpurun {

struct Plan {
  JobPlan job;
  /// These two have no job's id in them yet.
  AssignmentRecord assignment;
  /// None for a job that goes to a hold.
  std::optional<AllocationRecord> allocation;
  /// Sonames of the libraries that the gateway has to hold.
  Strings libraries_kept;
};

/// `holds` are the site's that take jobs, best first. The site must have been connected.
/// Throws Problem::refused if the job is certain to fail.
Plan make_plan(const JobSpec& spec, const Site& site, const NodeCatalog& nodes,
               const std::vector<const AllocationRecord*>& holds);

StartJob start_order(const JobDetail& job, const Site& site, const AssignmentRecord& assignment);

}  // namespace gpurun

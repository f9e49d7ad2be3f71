// Finds out what a site has, by asking its scheduler.
#pragma once

#include "server/sites/node_catalog.hpp"
#include "server/sites/site.hpp"

namespace gpurun {

/// Throws Problem::refused if that scheduler does not answer at the site.
Task<Survey> survey_site(Site& site, SchedulerKind kind);

/// For a new site: `given`, completed with the scheduler and with the way to its GPUs.
Task<SiteSettings> discover_settings(Site& site, SiteSettings given, NodeCatalog& nodes);

/// For a job that the scheduler turned down: what was asked for, and what the site has.
Task<std::string> compare_with_site(Site& site, Resources asked);

/// The partition that most likely is the site's general one for GPU jobs.
const Partition* gpu_partition(const std::vector<Partition>& partitions);

/// "cpu, gpu (a100, h100; up to 8h)"
std::string describe(const std::vector<Partition>& partitions);

}  // namespace gpurun

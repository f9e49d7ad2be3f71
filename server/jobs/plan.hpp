// From what a user asked for to what a site is told.
#pragma once

#include "schema/api.hpp"
#include "schema/journal.hpp"
#include "server/sites/site.hpp"

namespace gpurun {

/// `name` is the allocation's. The site must have been connected.
JobPlan plan_job(const JobSpec& spec, const Site& site, const std::string& name);

Path allocation_folder(const Site& site, const std::string& name);

StartJob start_order(const JobDetail& job, const Site& site, const std::string& name);

}  // namespace gpurun

// The paths that a job names on the cluster.
#pragma once

#include "schema/job.hpp"

namespace gpurun {

Path home_folder();
/// With a leading `~` expanded.
std::string with_home(const std::string& path);
/// Where the program starts.
Path working_folder(const JobSpec& spec, const Path& job_folder);

}  // namespace gpurun

// How a blob finds its previous version: by the names that its file has gone under.
#pragma once

#include "schema/job.hpp"

namespace gpurun {

/// By hash, for those of the job's blobs that are worth a delta; the best name comes first.
std::map<std::string, Strings> delta_names(const JobSpec& spec);

}  // namespace gpurun

// Finds the parts of a CUDA toolkit that are on no search path.
#pragma once

#include "common/fit/version.hpp"
#include "schema/job.hpp"

namespace gpurun {

struct FoundCupti {
  /// The CUDA release, as far as the soname tells it.
  Version release;
  Path path;
};

/// The folders of the toolkits that an environment names or has on its PATH, then the usual one.
std::vector<Path> toolkit_folders(const Environment& environment);

/// The release of a CUPTI that the tracer can use: `libcupti.so.12` or `libcupti.so.11.8`.
std::optional<Version> cupti_release(const std::string& soname);

/// All that the tracer can use, in those folders and where the loader looks.
std::vector<FoundCupti> find_cuptis(const Environment& environment);

}  // namespace gpurun

// Reads what Environment Modules (3.2 to 5) and Lmod print. Both write to stderr.
#pragma once

#include "schema/node.hpp"

namespace gpurun {

/// The CUDA toolkits in the output of `module -t avail` or `module -t spider`, once each.
std::vector<Toolkit> toolkits_in_listing(std::string_view listing);

/// The toolkit in a folder such as /usr/local/cuda-5.0, if its name tells the version.
std::optional<Toolkit> toolkit_in_folder(const Path& folder);

/// What has to happen before a module can be loaded.
struct Prerequisites {
  /// Loaded modules that conflict with it.
  Strings unload;
  /// Alternatives, to be tried in turn; each lists modules to load in order. These may have
  /// prerequisites of their own.
  std::vector<Strings> load;
};

/// From the message of a failed `module load`, or the output of `module spider NAME`.
Prerequisites read_prerequisites(std::string_view output);

}  // namespace gpurun

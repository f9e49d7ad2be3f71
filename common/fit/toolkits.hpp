// Which of a node's toolkits suit a program, and where its toolkit libraries come from.
#pragma once

#include "common/fit/version.hpp"
#include "schema/node.hpp"
#include "schema/program.hpp"

namespace gpurun {

/// What a program asks of a toolkit.
struct ToolkitNeeds {
  /// The release that it was built with.
  std::optional<Version> cuda;
  /// False if only the major version is known.
  bool minor_known = false;
  /// The toolkit libraries that the node does not find by itself.
  std::vector<Library> libraries;
};

ToolkitNeeds toolkit_needs(const ProgramFacts& program, const std::vector<Library>& libraries,
                           const NodeFacts& node);

enum class Answer { yes, maybe, no };

/// By its contents if it has been loaded, and else by its version.
Answer supplies(const Toolkit& toolkit, const Library& library, const ToolkitNeeds& needs);

/// Best first: those that the driver runs and that match the program's release or supply a library.
std::vector<Toolkit> useful_toolkits(std::vector<Toolkit> toolkits, const ToolkitNeeds& needs,
                                     std::optional<Version> driver);

/// Best first: those that may bring a forward-compatibility libcuda of at least that release.
std::vector<Toolkit> lifting_toolkits(std::vector<Toolkit> toolkits, const ToolkitNeeds& needs,
                                      Version driver_needed);

}  // namespace gpurun

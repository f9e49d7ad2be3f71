// The nvcc flags that make a build fit given nodes.
#pragma once

#include "common/fit/version.hpp"
#include "schema/node.hpp"

namespace gpurun {

struct Compiler {
  Version version;
  /// Of the programs that it builds, as `uname -m` prints it.
  std::string architecture;
};

/// With both empty, nothing is known about the GPUs.
struct BuildFlags {
  /// Arguments for nvcc, for all the GPUs that it can serve.
  Strings flags;
  /// Why it cannot serve the others.
  Strings obstacles;
};

/// Machine code for each GPU, and PTX too if one of them is unknown or newer than this nvcc.
BuildFlags nvcc_flags(const std::vector<NodeFacts>& nodes, const Compiler& nvcc);
BuildFlags nvcc_flags(const std::vector<NodeKind>& kinds, const Compiler& nvcc);

/// The node's toolkits whose programs run on its driver and GPUs, best first.
std::vector<Toolkit> toolkits_for_building(const NodeFacts& node);

}  // namespace gpurun

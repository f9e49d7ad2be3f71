// A site's kinds of node, for people.
#pragma once

#include "schema/node.hpp"

namespace gpurun {

/// "partition gpu, type a100", or "GPU nodes".
std::string name_of_kind(const NodeKind& kind);
/// "NVIDIA H100 (compute capability 9.0, 79.6 GiB)"
std::string describe_gpus(const NodeFacts& node);
std::string describe_driver(const NodeFacts& node);
std::string format_kinds(const std::vector<NodeKind>& kinds);

}  // namespace gpurun

// What a GPU's name says, for drivers that report no compute capability and nodes never visited.
#pragma once

#include "common/fit/version.hpp"
#include "schema/node.hpp"

namespace gpurun {

/// From a name as nvidia-smi or a scheduler spells it: `Tesla K80`, `h100-sxm`, `a100_1g.5gb`.
/// Nothing for a name that is unknown or that several generations share, such as `rtx6000`.
std::optional<Version> capability_from_name(std::string_view name);

/// As reported, or else from the name.
std::optional<Version> capability_of(const GpuModel& gpu);

/// The nodes seen in a kind; if there are none, one of which only the GPU's name is known.
std::vector<NodeFacts> nodes_of(const NodeKind& kind);

/// Whether a job may yet meet another GPU model there, as in one queue for V100s and A100s.
bool may_hide_models(const NodeKind& kind);

}  // namespace gpurun

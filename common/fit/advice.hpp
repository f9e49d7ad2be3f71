// How to get a program that runs on a node: the second half of a refusal.
#pragma once

#include "common/fit/fit.hpp"

namespace gpurun {

constexpr std::string_view k_source_route = "submit the source with `gpurun submit FILE.cu`";

/// Flags for the user's nvcc if it can serve the node, or else the toolkit to install; and source
/// submission.
std::string rebuild_advice(const ProgramFacts& program, const NodeFacts& node,
                           const FitContext& context);

}  // namespace gpurun

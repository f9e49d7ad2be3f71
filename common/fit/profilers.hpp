// Whether a node can run the profiler that a job asks for.
#pragma once

#include "schema/job.hpp"
#include "schema/node.hpp"

namespace gpurun {

constexpr std::string_view k_no_tracer =
    "this gpurun was built without the CUDA Toolkit, so it has no tracer; build it again with one "
    "installed, or use --profile=nsys";

/// False if one of its GPUs is certainly too new for nvprof.
bool nvprof_may_serve(const NodeFacts& node);
/// For a node where the tracer has to stand in.
std::string why_not_nvprof(const NodeFacts& node, bool has_arguments);

/// True if the tool was looked for in vain, not long ago, on every node of these kinds that is
/// known.
bool lack_tool(const std::vector<NodeKind>& kinds, ProfileTool tool, Timestamp now);
/// `place` is a node or a site.
std::string describe_missing(ProfileTool tool, const std::string& place);

}  // namespace gpurun

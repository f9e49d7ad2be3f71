#include "common/fit/profilers.hpp"

#include "common/fit/gpu_names.hpp"
#include "common/fit/lists.hpp"
#include "common/fit/steering.hpp"
#include "schema/measurements.hpp"

namespace gpurun {
namespace {

constexpr Version k_too_new_for_nvprof{8, 0};

}  // namespace

bool nvprof_may_serve(const NodeFacts& node) {
  return std::ranges::none_of(
      node.gpus, [](const GpuModel& gpu) { return capability_of(gpu) >= k_too_new_for_nvprof; });
}

std::string why_not_nvprof(const NodeFacts& node, bool has_arguments) {
  return formatted("{}, so gpurun's tracer gives the same summary{}",
                   nvprof_may_serve(node)
                       ? node.host + " has no nvprof"
                       : "nvprof refuses GPUs of compute capability 8.0 and later",
                   has_arguments ? "; --tool-arg has no effect on it" : "");
}

bool lack_tool(const std::vector<NodeKind>& kinds, ProfileTool tool, Timestamp now) {
  return std::ranges::all_of(kinds, [&](const NodeKind& kind) {
    return kind.learnt_at && std::chrono::abs(now - *kind.learnt_at) < k_facts_lifetime &&
           std::ranges::all_of(
               kind.seen,
               [&](const NodeFacts& node) {
                 return lists(node.missing_profilers, program_of(tool));
               });
  });
}

std::string describe_missing(ProfileTool tool, const std::string& place) {
  return formatted("{} is in none of the CUDA toolkits of {}; name a --module that has it{}",
                   program_of(tool), place,
                   tool == ProfileTool::sanitizer ? "" : ", or use plain --profile");
}

}  // namespace gpurun

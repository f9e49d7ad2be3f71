#include "common/fit/build_flags.hpp"

#include <algorithm>
#include <set>

#include "common/fit/device_code.hpp"
#include "common/fit/gpu_names.hpp"
#include "common/fit/lists.hpp"
#include "common/fit/nvidia.hpp"

namespace gpurun {
namespace {

/// Why nothing that this nvcc builds runs on the node, whatever its GPU.
std::optional<std::string> node_obstacle(const NodeFacts& node, const Compiler& nvcc) {
  if (node.architecture && node.architecture != nvcc.architecture) {
    return formatted("this nvcc builds for {}, and the node is {}", nvcc.architecture,
                     *node.architecture);
  }
  const auto driver = driver_cuda(node);
  const auto lifts_driver = [&](const Toolkit& toolkit) {
    return toolkit.forward_compatible == true &&
           driver_may_run(parse_version(toolkit.version), nvcc.version);
  };
  if (!driver_may_run(driver, nvcc.version) && std::ranges::none_of(node.toolkits, lifts_driver)) {
    return formatted("nvcc {} is too new for the node's driver, which supports CUDA up to {}",
                     format_version(nvcc.version), format_version(*driver));
  }
  return std::nullopt;
}

struct Targets {
  std::set<Version> machine_code;
  std::set<Version> ptx;
  bool gpu_unknown = false;
  Strings obstacles;

  void add(const GpuModel& gpu, Version nvcc) {
    const auto capability = capability_of(gpu);
    if (!capability) {
      gpu_unknown = true;
    } else if (const auto target = nvcc_target(nvcc, *capability)) {
      (target->major == capability->major ? machine_code : ptx).insert(*target);
    } else {
      add_new(obstacles, {formatted("nvcc {} is too new for the {} (sm_{})", format_version(nvcc),
                                    gpu.name, target_number(*capability))});
    }
  }
};

void add_flags(Strings& flags, const std::set<Version>& targets, std::string_view prefix) {
  for (const Version target : targets) {
    flags.emplace_back("-gencode");
    flags.push_back(formatted("arch=compute_{0},code={1}_{0}", target_number(target), prefix));
  }
}

}  // namespace

BuildFlags nvcc_flags(const std::vector<NodeFacts>& nodes, const Compiler& nvcc) {
  Targets targets;
  for (const auto& node : nodes) {
    if (const auto obstacle = node_obstacle(node, nvcc)) {
      add_new(targets.obstacles, {*obstacle});
      continue;
    }
    targets.gpu_unknown |= node.gpus.empty();
    for (const auto& gpu : node.gpus) {
      targets.add(gpu, nvcc.version);
    }
  }
  // PTX for the oldest target serves the most GPUs.
  if (targets.gpu_unknown && !targets.machine_code.empty()) {
    targets.ptx.insert(*targets.machine_code.begin());
  }
  BuildFlags result{.obstacles = targets.obstacles};
  add_flags(result.flags, targets.machine_code, "sm");
  add_flags(result.flags, targets.ptx, "compute");
  return result;
}

BuildFlags nvcc_flags(const std::vector<NodeKind>& kinds, const Compiler& nvcc) {
  std::vector<NodeFacts> nodes;
  for (const auto& kind : kinds) {
    for (auto& node : nodes_of(kind)) {
      if (may_hide_models(kind)) {
        node.gpus.emplace_back();
      }
      nodes.push_back(std::move(node));
    }
  }
  return nvcc_flags(nodes, nvcc);
}

std::vector<Toolkit> toolkits_for_building(const NodeFacts& node) {
  const auto driver = driver_cuda(node);
  std::multimap<std::pair<bool, Version>, Toolkit, std::greater<>> ranked;
  for (const auto& toolkit : node.toolkits) {
    const auto version = parse_version(toolkit.version);
    if (!version) {
      continue;
    }
    NodeFacts loaded = node;
    loaded.toolkits = {toolkit};
    const auto build = nvcc_flags({loaded}, {*version, node.architecture.value_or("")});
    // With no flags nvcc relies on PTX, which an older driver cannot compile.
    const bool safe = !build.flags.empty() || !driver || version->without_patch() <= *driver;
    if (build.obstacles.empty()) {
      ranked.emplace(std::pair(safe, *version), toolkit);
    }
  }
  std::vector<Toolkit> toolkits;
  toolkits.reserve(ranked.size());
  for (auto& [rank, toolkit] : ranked) {
    toolkits.push_back(std::move(toolkit));
  }
  return toolkits;
}

}  // namespace gpurun

#include "client/node_report.hpp"

#include "client/table.hpp"
#include "common/fit/gpu_names.hpp"
#include "common/fit/nvidia.hpp"

namespace gpurun {
namespace {

std::string describe_toolkits(const NodeFacts& node) {
  Strings names;
  for (const Toolkit& toolkit : node.toolkits) {
    names.push_back(toolkit.module.value_or(toolkit.path.value_or(toolkit.version)));
  }
  return join(names, " ");
}

}  // namespace

std::string name_of_kind(const NodeKind& kind) {
  Strings parts;
  if (kind.partition) {
    parts.push_back("partition " + *kind.partition);
  }
  if (kind.gpu_type) {
    parts.push_back("type " + *kind.gpu_type);
  }
  return parts.empty() ? "GPU nodes" : join(parts, ", ");
}

std::string describe_gpus(const NodeFacts& node) {
  Strings models;
  for (const GpuModel& gpu : node.gpus) {
    Strings facts;
    if (const auto capability = capability_of(gpu)) {
      facts.push_back("compute capability " + format_version(*capability));
    }
    if (gpu.memory) {
      facts.push_back(format_size(gpu.memory->bytes));
    }
    models.push_back(facts.empty() ? gpu.name : formatted("{} ({})", gpu.name, join(facts, ", ")));
  }
  return node.has_gpu == false ? "none" : join(models, "; ");
}

std::string describe_driver(const NodeFacts& node) {
  const auto cuda = driver_cuda(node);
  return node.driver.value_or("") +
         (cuda ? formatted(" (CUDA up to {})", format_version(*cuda)) : "");
}

std::string format_kinds(const std::vector<NodeKind>& kinds) {
  std::string text;
  for (const NodeKind& kind : kinds) {
    const std::string source = kind.seen.empty() ? "not seen yet" : "as documented";
    text += formatted("{}: {}\n", name_of_kind(kind),
                      kind.learnt_at ? "seen " + local_time(*kind.learnt_at) : source);
    for (const NodeFacts& node : kind.seen) {
      text += format_facts({{"  node", node.host},
                            {"  GPU", describe_gpus(node)},
                            {"  driver", describe_driver(node)},
                            {"  CPU", std::string(trim(node.architecture.value_or("") + " " +
                                                       node.cpu.value_or("")))},
                            {"  glibc", node.glibc.value_or("")},
                            {"  CUDA", describe_toolkits(node)},
                            {"  profilers", join(node.profilers, " ")}});
    }
  }
  return text;
}

}  // namespace gpurun

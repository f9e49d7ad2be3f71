// Looks at the node that the runner is on.
#pragma once

#include "agent/runner/nvidia_smi.hpp"

namespace gpurun {

/// Those that cost nothing to find out: host, architecture and glibc.
NodeFacts basic_node_facts();

/// Adds the CPU, the profilers, and the toolkit libraries that are there with no module.
void add_software_facts(NodeFacts& node, const Environment& environment);
void add_profilers(NodeFacts& node, const Environment& environment);
/// Adds the driver, and the models of the GPUs that the job was given.
void add_gpu_facts(NodeFacts& node, const std::vector<GpuDevice>& devices,
                   const std::optional<std::string>& visible);

/// In the site's `cuda_paths` or, with none, where toolkits usually are.
std::vector<Toolkit> toolkits_in_folders(const Strings& cuda_paths, const Environment& environment);
/// Sonames.
Strings toolkit_libraries_in(const Strings& folders);

}  // namespace gpurun

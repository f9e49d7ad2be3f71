// Looks at the node that the runner is on.
#pragma once

#include "agent/runner/nvidia_smi.hpp"

namespace gpurun {

/// Those that cost nothing to find out: host, architecture and glibc.
NodeFacts basic_node_facts();

/// Adds the CPU, the profilers, and the toolkit libraries that are there with no module.
void add_software_facts(NodeFacts& node, const Environment& environment);
void add_profilers(NodeFacts& node, const Environment& environment);
/// Once every toolkit has been looked at.
void note_missing_profilers(NodeFacts& node);

/// On the PATH, or in a toolkit that the environment names.
std::optional<Path> find_toolkit_program(const std::string& name, const Environment& environment);
/// Nsight's installers make folders of their own, which are on no PATH.
std::optional<Path> find_in_nsight(const std::string& name);
/// Adds the driver, and the models of the GPUs that the job was given.
void add_gpu_facts(NodeFacts& node, const std::vector<GpuDevice>& devices,
                   const std::optional<std::string>& visible);

/// In the site's `cuda_paths` or, with none, where toolkits usually are.
std::vector<Toolkit> toolkits_in_folders(const Strings& cuda_paths, const Environment& environment);
/// Sonames.
Strings toolkit_libraries_in(const Strings& folders);

}  // namespace gpurun

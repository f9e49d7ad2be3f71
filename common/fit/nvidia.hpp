// NVIDIA's compatibility tables. Drivers are compared by the newest CUDA release that they know.
#pragma once

#include "common/fit/version.hpp"
#include "schema/node.hpp"

namespace gpurun {

/// Nothing is certain about a later CUDA release.
constexpr Version k_end_of_tables{13, 99};

/// The newest CUDA release that the node's driver knows: as reported, or else from its number.
std::optional<Version> driver_cuda(const NodeFacts& node);

/// The CUDA release that a driver must know to run this runtime. From 11.0 on, that is the first
/// of the same major version: minor-version compatibility.
Version driver_cuda_needed(Version runtime);

/// False only if it is certain not to.
bool driver_may_run(std::optional<Version> driver, Version runtime);

/// The first Linux driver branch that knows a CUDA release: 580 for 13.0.
std::optional<int> first_driver_branch(Version cuda);

/// The first CUDA release that can compile a PTX ISA version.
std::optional<Version> first_cuda_for_ptx(Version isa);

/// From what cuda-gdb or cuda-gdbserver prints for `--version`; nothing for the plain ones.
std::optional<Version> cuda_gdb_release(std::string_view banner);

/// The toolkits that can be installed, newest first.
std::vector<Version> toolkit_releases();

/// The best target that this nvcc has for a GPU; nothing if the GPU is too old for it. Machine code
/// runs on the GPU only if the major versions agree; otherwise the target serves as PTX.
std::optional<Version> nvcc_target(Version nvcc, Version capability);

/// The CUDA releases that have a library under one soname.
struct LibraryReleases {
  Version first;
  Version last;
  /// False for the compiler libraries, which work without a GPU.
  bool needs_driver = true;
};

std::optional<LibraryReleases> releases_with(std::string_view soname);

}  // namespace gpurun

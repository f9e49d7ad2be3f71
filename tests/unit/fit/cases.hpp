// Programs, and nodes as the documentation of real sites describes them.
#pragma once

#include <gmock/gmock.h>

#include "common/fit/fit.hpp"
#include "common/fit/modules.hpp"

namespace gpurun {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// As nvcc builds by default: for x86-64, with the runtime linked in.
inline ProgramFacts built_with(const std::string& cuda, const FatBinary& code) {
  return {.architecture = "x86_64",
          .cuda_version = cuda,
          .cuda_runtime = CudaRuntime::linked_in,
          .sass = code.sass,
          .ptx = code.ptx,
          .fat_binaries = {code}};
}

inline ProgramFacts default_cuda_13() {
  return built_with("13.0", {{"sm_75"}, {"compute_75"}, "9.0"});
}

inline Library on_laptop(const std::string& soname) {
  return {soname, LibraryKind::toolkit, Blob{"hash", 1}};
}

inline Library not_on_laptop(const std::string& soname) {
  return {soname, LibraryKind::toolkit};
}

inline NodeFacts node_with(const std::string& gpu, const std::string& driver,
                           std::string_view modules = "") {
  return {.architecture = "x86_64",
          .glibc = "2.17",
          .has_gpu = true,
          .gpus = {{.name = gpu}},
          .driver = driver,
          .toolkits = toolkits_in_listing(modules),
          .libraries = Strings{}};
}

inline NodeFacts sharc() {
  return node_with("Tesla K80", "460.32.03",
                   "libs/CUDA/7.5.18/binary libs/CUDA/8.0.44/binary libs/CUDA/9.0.176/binary "
                   "libs/CUDA/9.1.85/binary libs/CUDA/10.0.130/binary libs/CUDA/10.1.243/binary "
                   "libs/CUDA/10.2.89/binary libs/CUDA/11.0.2/binary libs/CUDA/11.1.1/binary "
                   "libs/CUDA/11.2.0/binary libs/CUDA/11.3.0/binary");
}

inline NodeFacts bessemer() {
  return node_with("Tesla V100-SXM2-32GB", "418.67",
                   "fosscuda/2019b CUDA/10.0.130 CUDA/10.1.105-GCC-8.2.0-2.31.1 CUDA/10.1.243 "
                   "CUDA/10.2.89-GCC-8.3.0 CUDAcore/11.0.2 CUDAcore/11.1.1");
}

inline NodeFacts stanage(const std::string& gpu = "NVIDIA A100-SXM4-80GB") {
  return node_with(gpu, "525.105.17",
                   "CUDA/10.1.243 CUDA/11.1.1-GCC-10.2.0 CUDA/11.7.0 CUDA/11.8.0 CUDA/12.0.0 "
                   "CUDA/12.1.1");
}

inline NodeFacts daint() {
  auto node = node_with("NVIDIA GH200 120GB", "580.65.06", "cuda/12.9.0");
  node.architecture = "aarch64";
  return node;
}

/// The node after each of its toolkits has been loaded and found to bring no libcuda.
inline NodeFacts without_forward_compatibility(NodeFacts node) {
  for (auto& toolkit : node.toolkits) {
    toolkit.forward_compatible = false;
  }
  return node;
}

inline Strings modules_of(const std::vector<Toolkit>& toolkits) {
  Strings modules;
  for (const auto& toolkit : toolkits) {
    modules.push_back(toolkit.module.value());
  }
  return modules;
}

}  // namespace gpurun

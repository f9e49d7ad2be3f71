// The node's GPUs, as nvidia-smi lists them: the static agent cannot load NVML itself.
#pragma once

#include "common/async.hpp"
#include "schema/job.hpp"
#include "schema/node.hpp"

namespace gpurun {

struct GpuDevice {
  std::string index;
  std::string uuid;
  int64_t memory_used_mib = 0;
  int64_t utilisation = 0;
  std::string driver;
  GpuModel model;
};

/// Asks once, and only if somebody wants to know: on some nodes that takes seconds.
class NvidiaSmi {
 public:
  explicit NvidiaSmi(Environment environment) : m_environment(std::move(environment)) {}

  /// None where nvidia-smi is missing or fails.
  Task<std::vector<GpuDevice>> devices();

 private:
  Environment m_environment;
  std::optional<std::vector<GpuDevice>> m_devices;
};

}  // namespace gpurun

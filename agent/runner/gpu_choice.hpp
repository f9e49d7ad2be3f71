// Makes a job see only the GPUs that it was given, however the scheduler says which they are.
#pragma once

#include "agent/runner/nvidia_smi.hpp"
#include "common/fd.hpp"
#include "schema/journal.hpp"

namespace gpurun {

struct GpuChoice {
  /// To be laid over the job's environment.
  Environment variables;
  /// Held while the job runs, so that other gpurun jobs on this node pick other GPUs.
  std::vector<Fd> reservations;
};

/// The devices that Grid Engine's SGE_GPU or SGE_HGR_* name; none if they name none.
Strings granted_by_grid_engine(const Environment& scheduler);

/// `scheduler` is the environment as the scheduler made it, before any start-up file changed it.
Task<GpuChoice> choose_gpus(int count, GpuOwner owner, const Environment& scheduler,
                            const Environment& job, NvidiaSmi& nvidia_smi);

/// An allocation's GPUs: chosen once, and reserved for as long as it lasts.
class AllocationGpus {
 public:
  /// For a hold, which may have more than one of its jobs asks for.
  void set_count(int count) { m_count = count; }

  Task<Environment> variables_for(const StartJob& order, const Environment& job);
  /// After variables_for().
  Task<std::vector<GpuDevice>> devices() { return m_nvidia_smi.value().devices(); }

 private:
  int m_count = 0;
  std::optional<NvidiaSmi> m_nvidia_smi;
  std::optional<GpuChoice> m_choice;
};

}  // namespace gpurun

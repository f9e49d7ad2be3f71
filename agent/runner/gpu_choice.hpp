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

}  // namespace gpurun

// All that happens on the node before a program starts: modules, GPUs, facts, the fit check and
// libraries.
#pragma once

#include "agent/allocation_folder.hpp"
#include "agent/runner/gpu_choice.hpp"

namespace gpurun {

struct JobSetup {
  Environment environment;
  std::vector<Fd> gpu_reservations;
  /// All but the time.
  JobStarted started;
  NodeFacts node;
  /// The program has to be compiled here.
  bool needs_build = false;

  /// With any, the job is unfit for this node.
  Strings problems;
  Strings wanted_libraries;
};

/// The job's files are in `job_folder`, where programs may be edited.
Task<JobSetup> set_up_job(const StartJob& order, const AllocationFolder& allocation,
                          Path job_folder);

}  // namespace gpurun

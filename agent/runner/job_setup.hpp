// Decides how a job runs on this node: as it is, with libraries from the laptop, compiled here, or
// not at all.
#pragma once

#include "agent/runner/session.hpp"

namespace gpurun {

struct JobSetup {
  Environment environment;
  std::optional<ProcessLimits> limits;
  /// What was chosen.
  JobStarted started;
  NodeFacts node;
  NodeTools tools;
  bool needs_build = false;

  /// With any, the job is unfit for this node.
  Strings problems;
  Strings wanted_libraries;
};

/// The job's files are in `job_folder`, where programs may be edited.
Task<JobSetup> set_up_job(const StartJob& order, Session& session, Path job_folder);

}  // namespace gpurun

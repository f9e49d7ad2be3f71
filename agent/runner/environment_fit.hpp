// Makes the environment that fits a job: login shell, modules, GPUs and the fit check.
#pragma once

#include "agent/runner/gpu_choice.hpp"
#include "agent/runner/tool_search.hpp"
#include "common/fit/fit.hpp"

namespace gpurun {

enum class Purpose { run, build };

struct FittedEnvironment {
  Environment variables;
  std::optional<ProcessLimits> limits;
  /// What was chosen.
  JobStarted started;
  NodeFacts node;
  Fit fit;
  NodeTools tools;
};

/// Remembers each, since a login shell and its modules take far longer than a short job.
class Environments {
 public:
  AllocationGpus& gpus() { return m_gpus; }

  /// True with it if it is new.
  Task<std::pair<FittedEnvironment, bool>> fit(const StartJob& order, Purpose purpose);

 private:
  AllocationGpus m_gpus;
  std::map<std::string, FittedEnvironment> m_known;
};

}  // namespace gpurun

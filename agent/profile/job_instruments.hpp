// All that measures one job: the sampler, and the profiler that it asked for.
#pragma once

#include "agent/profile/gpu_sampler.hpp"
#include "agent/profile/nvidia_tool.hpp"
#include "agent/runner/job_setup.hpp"

namespace gpurun {

class Tracing;

class JobInstruments {
 public:
  JobInstruments(const StartJob& order, const Session& session)
      : m_order(order), m_session(session) {}

  /// The command to start in place of the program's. Reports go in `job_folder`.
  Command attach(Command command, const JobSetup& setup, const Path& job_folder);
  /// Once it has started.
  void start(const JobSetup& setup);
  void hear(OutputStream stream, std::string_view bytes);
  /// The program's status, given the command's.
  ExitStatus program_status(ExitStatus command) const;
  /// Once the job's processes are gone.
  void finish();

 private:
  JobReporter reporter() const { return {m_session.exchange, m_order.job}; }

  const StartJob& m_order;
  const Session& m_session;
  std::shared_ptr<Tracing> m_tracing;
  std::optional<NvidiaTool> m_tool;
  std::shared_ptr<GpuSampler> m_sampler;
};

}  // namespace gpurun

// Samples use, memory and power of a job's GPUs, through one nvidia-smi that runs beside it.
#pragma once

#include "agent/profile/job_reporter.hpp"
#include "common/process.hpp"

namespace gpurun {

/// nvidia-smi's lines, one a second for each GPU, as samples: each the mean of more lines as the
/// hours go by.
class GpuReadings {
 public:
  /// A job whose GPUs show no use in this many is told so.
  static constexpr int k_idle_readings = 300;

  void take(std::string_view line, Interval at);

  /// Those that have not been taken out.
  std::vector<GpuSample>& samples() { return m_samples; }
  const GpuPeaks& peaks() const { return m_peaks; }
  /// The GPUs that have shown no use from the start, and for long.
  Strings idle_gpus() const;

 private:
  struct Gpu {
    int readings = 0;
    bool may_be_used = false;
    std::vector<GpuSample> unmerged;
  };

  std::map<int, Gpu> m_gpus;
  std::vector<GpuSample> m_samples;
  GpuPeaks m_peaks;
};

class GpuSampler : public std::enable_shared_from_this<GpuSampler> {
 public:
  explicit GpuSampler(JobReporter reporter) : m_reporter(std::move(reporter)) {}

  /// `gpus` as in CUDA_VISIBLE_DEVICES. With no nvidia-smi there are simply no samples.
  void start(const std::string& gpus, Environment environment);
  void finish();

 private:
  Task<> keep_reading();
  void report();
  void tell_if_idle();

  JobReporter m_reporter;
  std::optional<Alarm> m_delay;
  std::optional<Process> m_nvidia_smi;
  std::optional<AsyncFd> m_lines;
  GpuReadings m_readings;
  uint64_t m_sent = 0;
  bool m_told_idle = false;
};

}  // namespace gpurun

// The orders that a job's runner has not yet been sent on the present link.
#pragma once

#include "server/jobs/live_job.hpp"

namespace gpurun {

class OrderBook {
 public:
  explicit OrderBook(std::string job_name) : m_job_name(std::move(job_name)) {}

  /// As frames; each order is returned once.
  std::string take_new(const LiveJob& job);

 private:
  std::string m_job_name;
  uint64_t m_input_sent = 0;
  bool m_input_end_sent = false;
  JobControl m_sent;
  std::optional<TerminalSize> m_size_sent;
};

}  // namespace gpurun

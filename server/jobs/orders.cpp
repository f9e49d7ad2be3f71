#include "server/jobs/orders.hpp"

#include <csignal>

namespace gpurun {

std::string OrderBook::take_new(const LiveJob& job) {
  std::string orders;
  const JobControl& control = job.control();
  if (control.interrupts > m_sent.interrupts) {
    orders += make_frame(InterruptJob{m_job_name, control.interrupts});
  }
  if (control.stop_signal != m_sent.stop_signal) {
    orders += make_frame(StopJob{m_job_name, control.stop_signal == SIGKILL});
  }
  m_sent = control;
  if (job.terminal_size() != m_size_sent) {
    m_size_sent = job.terminal_size();
    orders += make_frame(ResizeTerminal{m_job_name, *m_size_sent});
  }

  m_input_sent = std::max(m_input_sent, job.input().start());
  while (m_input_sent < job.input().end()) {
    const std::string_view bytes = job.input().from(m_input_sent).substr(0, k_chunk_size);
    orders += make_frame(Input{m_job_name, m_input_sent}, bytes);
    m_input_sent += bytes.size();
  }
  if (job.input_is_complete() && !std::exchange(m_input_end_sent, true)) {
    orders += make_frame(Input{m_job_name, m_input_sent, true});
  }
  return orders;
}

}  // namespace gpurun

#include "server/jobs/input_window.hpp"

#include "schema/job.hpp"

namespace gpurun {

void InputWindow::add(uint64_t offset, std::string_view bytes) {
  if (!std::exchange(m_in_use, true)) {
    m_start = std::max(m_start, offset);  // After a restart, only the client knows the place.
  }
  if (offset > end()) {
    fail(Problem::invalid, "stdin has a gap before offset {}", offset);
  }
  bytes.remove_prefix(std::min(bytes.size(), end() - offset));
  if (m_bytes.size() + bytes.size() > k_input_window) {
    fail(Problem::too_large, "more than {} of stdin is under way; wait for input_taken",
         format_size(k_input_window));
  }
  m_bytes += bytes;
}

void InputWindow::taken_up_to(uint64_t offset) {
  if (offset > m_start) {
    m_bytes.erase(0, offset - m_start);
    m_start = offset;
  }
}

}  // namespace gpurun

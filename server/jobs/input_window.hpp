// The part of a job's stdin that the client has sent and the program has not yet been given.
// The client keeps it too, and sends it again if the gateway restarts.
#pragma once

#include <cstdint>
#include <string>

namespace gpurun {

class InputWindow {
 public:
  /// Bytes that it has already are skipped. Throws on a gap, or past k_input_window.
  void add(uint64_t offset, std::string_view bytes);
  void taken_up_to(uint64_t offset);

  uint64_t start() const { return m_start; }
  uint64_t end() const { return m_start + m_bytes.size(); }
  std::string_view from(uint64_t offset) const {
    return std::string_view(m_bytes).substr(offset - m_start);
  }

 private:
  uint64_t m_start = 0;
  std::string m_bytes;
  bool m_in_use = false;
};

}  // namespace gpurun

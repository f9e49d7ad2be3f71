// The tracer's end of the pipe to the runner. Its memory is fixed, whatever the program does.
#pragma once

#include "schema/trace_record.hpp"

namespace gpurun {

/// For one thread at a time.
class RecordPipe {
 public:
  bool open(const char* path);

  void add(TraceRecord record);
  /// The place of a text that stays at its address for good, and is therefore sent only once.
  uint32_t lasting_name(const char* text);
  /// The place of any other text; good until the next call.
  uint32_t passing_name(const char* text);
  void flush();

 private:
  void append(const void* bytes, size_t size);
  void send_name(uint32_t place, const char* text);

  int m_pipe = 0;
  uint32_t m_process = 0;
  size_t m_filled = 0;
  std::array<char, k_atomic_write> m_pending{};
  std::array<const char*, k_name_places> m_names{};
};

}  // namespace gpurun

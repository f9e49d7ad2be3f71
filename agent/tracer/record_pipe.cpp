#include "agent/tracer/record_pipe.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace gpurun {
namespace {

constexpr uint32_t k_passing_place = 0;
constexpr size_t k_longest_name = 65536;

}  // namespace

bool RecordPipe::open(const char* path) {
  // Being a reader too, it is never sent SIGPIPE.
  m_pipe = ::open(path, O_RDWR | O_APPEND | O_CLOEXEC);
  m_process = getpid();
  return m_pipe >= 0;
}

void RecordPipe::append(const void* bytes, size_t size) {
  std::memcpy(&m_pending[m_filled], bytes, size);
  m_filled += size;
}

void RecordPipe::add(TraceRecord record) {
  const size_t text_size = record.kind == RecordKind::name ? record.bytes : 0;
  if (m_filled + sizeof record + text_size > m_pending.size()) {
    flush();
  }
  record.process = m_process;
  append(&record, sizeof record);
}

void RecordPipe::send_name(uint32_t place, const char* text) {
  const size_t length = text == nullptr ? 0 : strnlen(text, k_longest_name);
  size_t offset = 0;
  do {
    const size_t piece = std::min(length - offset, k_atomic_write - sizeof(TraceRecord));
    add({.start = offset, .bytes = piece, .name = place, .kind = RecordKind::name});
    if (piece > 0) {
      append(text + offset, piece);
    }
    offset += piece;
  } while (offset < length);
}

uint32_t RecordPipe::lasting_name(const char* text) {
  const auto place =
      static_cast<uint32_t>(1 + (reinterpret_cast<uintptr_t>(text) % (k_name_places - 1)));
  if (m_names[place] != text || text == nullptr) {
    m_names[place] = text;
    send_name(place, text);
  }
  return place;
}

uint32_t RecordPipe::passing_name(const char* text) {
  send_name(k_passing_place, text);
  return k_passing_place;
}

void RecordPipe::flush() {
  while (m_filled > 0 && write(m_pipe, m_pending.data(), m_filled) < 0 && errno == EINTR) {
  }
  m_filled = 0;
}

}  // namespace gpurun

#include "common/channel.hpp"

#include <cstring>

namespace gpurun {

Task<std::string_view> FrameSource::read(Stream& stream) {
  m_filled -= m_handed_out;
  std::memmove(m_buffer.data(), &m_buffer[m_handed_out], m_filled);
  m_handed_out = 0;
  while (true) {
    const std::string_view filled(m_buffer.data(), m_filled);
    size_t next_size = claimed_frame_size(filled);
    while (m_handed_out + next_size <= m_filled) {
      m_handed_out += next_size;
      next_size = claimed_frame_size(filled.substr(m_handed_out));
    }
    if (m_handed_out > 0 || next_size > k_max_frame_size) {
      co_return filled.substr(0, m_handed_out);
    }
    // It starts small, since most streams carry little.
    m_buffer.resize(std::max({m_buffer.size(), next_size, 16 * k_kib}));
    const size_t count = co_await stream.read_some(std::span(m_buffer).subspan(m_filled));
    if (count == 0) {
      co_return std::string_view();
    }
    m_filled += count;
  }
}

Task<> Channel::receive_all(std::function<void(const Frame&)> handle) {
  const Finally closing([self = shared_from_this()] { self->close(); });
  FrameSource source;
  while (m_open) {
    const std::string_view frames = co_await source.read(*m_stream);
    if (frames.empty() || for_each_frame(frames, handle) != frames.size()) {
      break;
    }
  }
}

void Channel::send(std::string frame) {
  if (!m_open) {
    return;
  }
  m_queued_bytes += frame.size();
  m_queue.push_back(std::move(frame));
  if (m_queue.size() == 1) {
    spawn(write_queue(), shared_from_this());
  }
}

Task<> Channel::write_queue() {
  while (!m_queue.empty()) {
    const bool written = co_await m_stream->write(m_queue.front());
    if (!written) {
      close();
      co_return;
    }
    m_queued_bytes -= m_queue.front().size();
    m_queue.pop_front();
    m_written.notify();
  }
}

Task<> Channel::drained() {
  while (m_open && m_queued_bytes > k_chunk_size) {
    co_await m_written.wait();
  }
}

void Channel::close() {
  m_open = false;
  m_stream->close();
  m_written.notify();
}

}  // namespace gpurun

// Frames over a byte stream.
#pragma once

#include <deque>

#include "common/async_fd.hpp"
#include "schema/frame.hpp"

namespace gpurun {

/// Cuts a stream into frames.
class FrameSource {
 public:
  /// One or more whole frames, valid until the next call, and not yet checked against their
  /// checksums. Empty when the stream ends or stops making sense.
  Task<std::string_view> read(Stream& stream);

 private:
  std::string m_buffer;
  size_t m_filled = 0;
  size_t m_handed_out = 0;
};

class Channel : public std::enable_shared_from_this<Channel> {
 public:
  explicit Channel(std::shared_ptr<Stream> stream) : m_stream(std::move(stream)) {}

  /// Calls `handle` for each frame until the stream ends or a frame is damaged, then closes.
  Task<> receive_all(std::function<void(const Frame&)> handle);

  /// Queues an encoded frame; frames leave in order. Does nothing once closed.
  void send(std::string frame);
  /// Until little is queued. Whoever sends in bulk awaits this between frames.
  Task<> drained();

  void close();
  bool is_open() const { return m_open; }

 private:
  Task<> write_queue();

  std::shared_ptr<Stream> m_stream;
  std::deque<std::string> m_queue;
  size_t m_queued_bytes = 0;
  Event m_written;
  bool m_open = true;
};

}  // namespace gpurun

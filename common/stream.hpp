// Byte streams on the event loop.
#pragma once

#include <span>

#include "common/async.hpp"

namespace gpurun {

/// One read and one write may be under way at a time. A broken stream is one that has ended.
class Stream {
 public:
  virtual ~Stream() = default;

  /// 0 at the end.
  virtual Task<size_t> read_some(std::span<char> buffer) = 0;
  /// All of it; false if the stream has ended.
  virtual Task<bool> write(std::string_view bytes) = 0;
  /// Ends the stream, and whatever waits on it.
  virtual void close() = 0;
};

/// A stream to a peer that has yet to come, and that speaks first.
class AwaitedStream : public Stream {
 public:
  Task<size_t> read_some(std::span<char> buffer) override;
  Task<bool> write(std::string_view bytes) override;
  void close() override;

 private:
  /// Null if the wait was ended.
  virtual Task<std::shared_ptr<Stream>> await_peer() = 0;
  virtual void stop_waiting() = 0;

  std::shared_ptr<Stream> m_peer;
};

Task<std::string> read_until_end(Stream& stream);
/// False if the stream ends first.
Task<bool> read_exactly(Stream& stream, std::span<char> buffer);
/// Reads nothing past the newline. Throws Problem::disconnected if the stream ends before it.
Task<std::string> read_line(Stream& stream);
Task<> write_line(Stream& stream, std::string line);

/// Copies each stream to the other until either ends, and closes both. `moved` hears of each piece.
Task<> join_streams(std::shared_ptr<Stream> left, std::shared_ptr<Stream> right,
                    std::function<void(size_t)> moved = {});

}  // namespace gpurun

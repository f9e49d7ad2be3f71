// Many byte streams over one channel, and what is done with such streams.
#pragma once

#include "common/channel.hpp"

namespace gpurun {

/// Both ends are alike. Each stream has a window, so one that is not read holds up no other frame.
class Tunnels {
 public:
  explicit Tunnels(std::shared_ptr<Channel> channel) : m_channel(std::move(channel)) {}

  /// The other end opens the same number. It ends when it is closed or let go of.
  std::shared_ptr<Stream> open(uint32_t number);
  /// False if the frame is no tunnel's.
  bool take(const Frame& frame);
  /// The channel has closed.
  void end_all();

 private:
  class Tunnel;

  std::shared_ptr<Channel> m_channel;
  std::map<uint32_t, std::weak_ptr<Tunnel>> m_open;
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

/// For a descriptor that has been an AsyncFd, before another program gets it.
void make_blocking(int descriptor);

/// Copies each stream to the other until either ends, and closes both. `moved` hears of each piece.
Task<> join_streams(std::shared_ptr<Stream> left, std::shared_ptr<Stream> right,
                    std::function<void(size_t)> moved = {});

/// Reads nothing past the newline. Throws Problem::disconnected if the stream ends before it.
Task<std::string> read_line(Stream& stream);
Task<> write_line(Stream& stream, std::string line);

}  // namespace gpurun

// Many byte streams over one channel.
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

}  // namespace gpurun

// TCP to and from hosts that have names.
#pragma once

#include "common/fd.hpp"

namespace gpurun {

struct Endpoint {
  std::string host;
  std::string port;

  /// `HOST:PORT` or `[IPV6]:PORT`; the port may be left out if it has a default.
  static Endpoint parse(const std::string& text, std::string_view default_port = {});
  std::string text() const;
};

/// Blocks. Throws Problem::unreachable, with the bare cause as its message.
Fd connect_to(const Endpoint& endpoint);
Fd listen_at(const Endpoint& endpoint);

/// Whether the socket's own address is one that only this machine can reach.
bool is_on_loopback(int socket);
std::string peer_address(int socket);
/// A peer that has vanished is then noticed within a minute; one that only reads slowly is kept.
void probe_patiently(int socket);

}  // namespace gpurun

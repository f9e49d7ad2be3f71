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
  /// By its name alone: what a look-up would say may change.
  bool is_loopback() const;
};

/// Where a group's gateway is.
struct GatewayUrl {
  bool secure = true;
  Endpoint endpoint;

  /// `https://` may be left out; `http://` is refused unless the host is this machine.
  static GatewayUrl parse(const std::string& text);
  std::string text() const;
};

/// Blocks. Throws Problem::unreachable, with the bare cause as its message.
Fd connect_to(const Endpoint& endpoint);
Fd listen_at(const Endpoint& endpoint);

std::string peer_address(int socket);
/// A peer that has vanished is then noticed within a minute; one that only reads slowly is kept.
void probe_patiently(int socket);

}  // namespace gpurun

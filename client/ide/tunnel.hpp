// The client's end of a tunnel.
#pragma once

#include "client/gateway_client.hpp"
#include "common/async_fd.hpp"
#include "schema/tunnel.hpp"

namespace gpurun {

/// At that site, or at the default one. It logs in if need be.
Task<SiteAccount> account_at(GatewayClient& gateway, std::optional<std::string> site);

Task<std::shared_ptr<Stream>> open_tunnel(const GatewayClient& gateway, TunnelRequest request);
/// Throws the problem that the greeting names, and tells the user its notes.
Task<TunnelGreeting> await_greeting(Stream& tunnel);

/// This process's stdin and stdout, for a program that has started it as its transport. From then
/// on, what it would print goes to stderr.
std::shared_ptr<Stream> take_stdio();

enum class Strangers {
  refused,
  /// For a protocol with a login of its own: a caller that is no process of this Linux, as on
  /// Windows beside WSL, may try.
  may_log_in,
};

/// A loopback port on which other users of this machine are turned away.
class OwnPort {
 public:
  OwnPort(uint16_t port, Strangers strangers);
  OwnPort(const OwnPort&) = delete;
  OwnPort& operator=(const OwnPort&) = delete;
  ~OwnPort() { close(); }

  uint16_t number() const;
  /// Null once it is closed.
  Task<std::shared_ptr<Stream>> accept();
  void close() { m_listener.close(); }

 private:
  AsyncFd m_listener;
  Strangers m_strangers;
};

}  // namespace gpurun

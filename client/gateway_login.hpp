// The group's gateway that `gpurun login` has connected this machine to.
#pragma once

#include "common/home.hpp"
#include "common/network.hpp"
#include "common/tls_tunnel.hpp"
#include "schema/job.hpp"

namespace gpurun {

/// The content of login.toml.
struct GatewayLogin {
  std::string url;
  std::string token;
  /// A PEM file to trust in place of the system's authorities.
  std::optional<std::string> ca_file;
  /// By site: the only cluster accounts that logins are signed for. They are fixed at
  /// `gpurun login`, so that the gateway cannot ask for another later.
  Environment accounts;
};
BOOST_DESCRIBE_STRUCT(GatewayLogin, (), (url, token, ca_file, accounts))

class RemoteGateway {
 public:
  explicit RemoteGateway(GatewayLogin login);

  /// The one that this user is logged in to; null if there is none.
  static std::shared_ptr<RemoteGateway> of(const Home& home);

  const GatewayLogin& login() const { return m_login; }
  /// What every request carries.
  Environment headers() const;
  /// Once it has been reached, a gateway that has gone is waited for: it may be restarting.
  Task<Fd> connect();
  /// Makes a connection for the next connect(), side by side with one that is under way.
  Task<> connect_ahead();

 private:
  Task<Fd> connect_once();

  GatewayLogin m_login;
  GatewayUrl m_url;
  TlsContext m_tls;
  bool m_was_reached = false;

  Fd m_spare;
  /// k_never while it is being made.
  Deadline m_spare_expires;
  Event m_spare_settled;
};

}  // namespace gpurun

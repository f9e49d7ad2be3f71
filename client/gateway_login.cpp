#include "client/gateway_login.hpp"

#include "client/console.hpp"
#include "common/files.hpp"
#include "common/toml.hpp"

namespace gpurun {
namespace {

constexpr Interval k_outage_limit = 5min;
/// The gateway hangs up on a caller that says nothing for 10 s.
constexpr Interval k_spare_lifetime = 5s;
constexpr Interval k_longest_redial_pause = 2s;

std::shared_ptr<RemoteGateway> load_remote_gateway(const Path& file) {
  if (!file_exists(file)) {
    return nullptr;
  }
  try {
    GatewayLogin login;
    load_toml(file, login);
    return std::make_shared<RemoteGateway>(std::move(login));
  } catch (const Error& error) {
    fail(Problem::invalid,
         "your login cannot be used ({}); run 'gpurun login URL' or 'gpurun logout'", error.what());
  }
}

}  // namespace

RemoteGateway::RemoteGateway(GatewayLogin login)
    : m_login(std::move(login)), m_url(GatewayUrl::parse(m_login.url)) {
  if (m_url.secure) {
    m_tls = client_context(m_login.ca_file);
  }
}

std::shared_ptr<RemoteGateway> RemoteGateway::of(const Home& home) {
  static const auto remote = load_remote_gateway(home.login_file());
  return remote;
}

Environment RemoteGateway::headers() const {
  return {{"Host", m_url.endpoint.text()}, {"Authorization", "Bearer " + m_login.token}};
}

Task<Fd> RemoteGateway::connect_once() {
  Fd socket;
  const std::function<void()> dial = [&] { socket = connect_to(m_url.endpoint); };
  co_await offload(dial);
  probe_patiently(socket.get());
  if (m_tls) {
    socket = co_await connect_tunnel(m_tls, std::move(socket), m_url.endpoint.host);
  }
  m_was_reached = true;
  co_return socket;
}

Task<> RemoteGateway::connect_ahead() {
  m_spare_expires = k_never;
  try {
    m_spare = co_await connect_once();
  } catch (const Error&) {
    m_spare = {};  // connect() meets the same trouble, and explains it.
  }
  m_spare_expires = Clock::now() + k_spare_lifetime;
  m_spare_settled.notify();
}

Task<Fd> RemoteGateway::connect() {
  while (m_spare_expires == k_never) {
    co_await m_spare_settled.wait();
  }
  if (Fd spare = std::move(m_spare); spare && Clock::now() < m_spare_expires) {
    co_return spare;
  }
  const Deadline deadline = Clock::now() + k_outage_limit;
  for (Interval pause = 50ms;; pause = std::min(2 * pause, k_longest_redial_pause)) {
    try {
      co_return co_await connect_once();
    } catch (const Error& error) {
      if (error.problem() == Problem::unauthorized) {
        fail(Problem::unauthorized,
             "the certificate of {0} is not trusted ({1}). If the group has its own, get that "
             "file from the administrator and run 'gpurun login {0} --ca FILE'",
             m_login.url, error.what());
      }
      if (!m_was_reached || Clock::now() > deadline) {
        fail(Problem::unreachable,
             "cannot reach the gateway at {} ({}); check the address, your network and any VPN. "
             "Jobs go on meanwhile, and 'gpurun logout' returns to a gateway of your own",
             m_login.url, error.what());
      }
    }
    if (pause == 400ms) {
      console().say(formatted("waiting for the gateway at {}; jobs go on meanwhile", m_login.url));
    }
    co_await sleep_for(pause);
  }
}

}  // namespace gpurun

#include "client/ide/tunnel.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "client/console.hpp"
#include "client/prompter.hpp"
#include "client/tcp_peer.hpp"
#include "common/socket.hpp"
#include "common/websocket_stream.hpp"

namespace gpurun {

Task<SiteAccount> account_at(GatewayClient& gateway, std::optional<std::string> site) {
  Prompter prompter;
  co_await prompter.start(gateway);
  const std::string target = with_query("/v1/tunnel/account", {{"site", site}});
  co_return co_await gateway.get<SiteAccount>(target);
}

Task<std::shared_ptr<Stream>> open_tunnel(const GatewayClient& gateway, TunnelRequest request) {
  const auto connection = co_await gateway.open_websocket("/v1/tunnel");
  const auto tunnel = std::make_shared<WebSocketStream>(connection);
  co_await write_line(*tunnel, to_json(request));
  co_return tunnel;
}

Task<TunnelGreeting> await_greeting(Stream& tunnel) {
  auto greeting = from_json<TunnelGreeting>(co_await read_line(tunnel));
  if (greeting.problem) {
    throw Error(Problem::refused, *greeting.problem);
  }
  for (const auto& note : greeting.notes) {
    console().say(note);
  }
  co_return greeting;
}

std::shared_ptr<Stream> take_stdio() {
  if (isatty(STDIN_FILENO) == 1 || isatty(STDOUT_FILENO) == 1) {
    fail(Problem::invalid,
         "--stdio is for gdb's 'target remote |' and ssh's ProxyCommand; at a terminal, leave it "
         "out");
  }
  // It outlasts an error: ssh kills its proxy as soon as this ends, before it could say why.
  static const auto* const stream = new std::shared_ptr<Stream>(
      std::make_shared<PipePair>(duplicate(STDIN_FILENO), duplicate(STDOUT_FILENO)));
  dup2(open_file("/dev/null", O_RDONLY).get(), STDIN_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  return *stream;
}

OwnPort::OwnPort(uint16_t port, Strangers strangers)
    : m_listener(listen_tcp(Reach::loopback, port)), m_strangers(strangers) {}

uint16_t OwnPort::number() const {
  return port_of(m_listener.get());
}

Task<std::shared_ptr<Stream>> OwnPort::accept() {
  while (true) {
    Fd socket = co_await accept_one(m_listener);
    if (!socket) {
      co_return nullptr;
    }
    const auto user = tcp_peer_user(socket.get());
    if (user ? is_trusted_user(*user) : m_strangers == Strangers::may_log_in) {
      send_without_delay(socket.get());
      co_return std::make_shared<AsyncFd>(std::move(socket));
    }
    console().complain(formatted("turned away a connection to port {} from {}", number(),
                                 user ? formatted("user {}", *user) : "an unknown user"));
  }
}

}  // namespace gpurun

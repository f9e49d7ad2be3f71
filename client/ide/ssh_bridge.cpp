#include "client/ide/ssh_bridge.hpp"

#include "client/console.hpp"
#include "client/ide/debugger.hpp"
#include "common/files.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

class AwaitedDebugger final : public AwaitedStream {
 public:
  explicit AwaitedDebugger(uint16_t port) : m_port(port, Strangers::refused) {}

 private:
  Task<std::shared_ptr<Stream>> await_peer() override { return m_port.accept(); }
  void stop_waiting() override { m_port.close(); }

  OwnPort m_port;
};

Task<> serve_gdbserver(std::shared_ptr<Stream> tunnel, TunnelGreeting server) {
  TunnelGreeting answer;
  std::shared_ptr<Stream> debugger;
  try {
    debugger = std::make_shared<AwaitedDebugger>(server.port);
  } catch (const Error& error) {
    answer.problem = formatted("on {}, {}", host_name(), error.what());
  }
  const auto local = co_await find_debugger(std::nullopt);
  if (const auto mismatch = explain_mismatch(local, server.cuda)) {
    answer.notes = {*mismatch};
  }
  co_await write_line(*tunnel, to_json(answer));
  if (debugger) {
    co_await join_streams(debugger, tunnel);
  }
}

/// Keeps a tunnel waiting for the login's next gdbserver.
class GdbserverWatch {
 public:
  Task<> run(TunnelRequest request) {
    const GatewayClient gateway;
    try {
      while (!m_stopped) {
        const auto tunnel = co_await open_tunnel(gateway, request);
        m_waiting = tunnel;
        if (!m_stopped) {
          const TunnelGreeting server = co_await await_greeting(*tunnel);
          spawn(serve_gdbserver(std::move(m_waiting), server));
        }
      }
    } catch (const Error&) {
      m_stopped = true;  // What has ended this tunnel ends the login's too, which reports it.
    }
  }

  void stop() {
    m_stopped = true;
    if (m_waiting) {
      m_waiting->close();
    }
  }

 private:
  std::shared_ptr<Stream> m_waiting;
  bool m_stopped = false;
};

}  // namespace

Task<> bridge_ssh(std::shared_ptr<Stream> client, SshIdentity identity, std::string hold,
                  JobSpec login) {
  const GatewayClient gateway;
  const TunnelRequest to_gdbserver{
      .to = TunnelTarget::gdbserver, .hold = hold, .meeting = random_hex(8)};
  const TunnelRequest to_sshd{.to = TunnelTarget::sshd,
                              .hold = hold,
                              .meeting = to_gdbserver.meeting,
                              .host_key = read_file(identity.host_key()).value_or(""),
                              .user_key = SshIdentity::public_part(identity.user_key()),
                              .modules = login.modules,
                              .env = login.env};
  const auto watch = std::make_shared<GdbserverWatch>();
  const Finally stop_watching([&] { watch->stop(); });
  const auto tunnel = co_await open_tunnel(gateway, to_sshd);
  co_await await_greeting(*tunnel);
  spawn(watch->run(to_gdbserver), watch);
  co_await join_streams(client, tunnel);
}

}  // namespace gpurun

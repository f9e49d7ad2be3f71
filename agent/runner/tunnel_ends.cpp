#include "agent/runner/tunnel_ends.hpp"

#include <unistd.h>

#include "agent/debug/meeting.hpp"
#include "agent/process_table.hpp"
#include "agent/ssh/ssh_host.hpp"
#include "agent/tls.hpp"
#include "common/socket.hpp"
#include "common/system.hpp"

namespace gpurun {

Task<> TunnelEnds::serve(DialTunnel order) {
  Fd socket = start_connecting(order.dial.addresses.at(0), order.dial.port);
  if (!socket) {
    co_return;
  }
  const auto relay = co_await connect_tls(std::move(socket), order.identity, order.dial.key);
  if (!relay) {
    co_return;  // The order is from a link that has ended; or else the relay says what is wrong.
  }
  co_await write_line(*relay, "");
  std::shared_ptr<Stream> end;
  TunnelGreeting refusal;
  try {
    if (order.request.to == TunnelTarget::sshd) {
      end = co_await start_sshd(order);
    } else {
      end = await_gdbserver(meeting_place(m_session.folder, order.request.meeting));
    }
  } catch (const Error& error) {
    refusal.problem = error.what();
  }
  if (!end) {
    co_await write_line(*relay, to_json(refusal));
    co_return;
  }
  const std::function<void(size_t)> moved = [this](size_t count) {
    if (m_activity) {
      m_activity->count_traffic(count);
    }
  };
  co_await join_streams(relay, end, moved);
}

Task<std::shared_ptr<Stream>> TunnelEnds::start_sshd(const DialTunnel& order) {
  m_used();
  const Environment own = current_environment();
  SshHostOrder host{order.request, order.login};
  host.gpu_variables = co_await m_session.environments.gpus().variables_for(order.login, own);

  auto [near, far] = socket_pair();
  const Process keeper({.argv = {own_executable(), "ssh-host", m_session.folder.path()}},
                       {far.get(), far.get(), STDERR_FILENO});
  spare_from_sweeps(keeper);
  if (!m_activity) {
    m_activity.emplace(login_marker(m_session.folder));
    spawn(watch_logins());
  }
  m_activity->add(keeper);
  const auto end = std::make_shared<AsyncFd>(std::move(near));
  co_await write_line(*end, to_json(host));
  co_return end;
}

Task<> TunnelEnds::watch_logins() {
  while (true) {
    const Interval idle = m_session.hold.value_or(HoldTerms()).idle;
    co_await sleep_for(std::clamp<Interval>(idle / 10, 200ms, 10s));
    if (m_activity.value().has_stirred()) {
      m_used();
    }
  }
}

}  // namespace gpurun

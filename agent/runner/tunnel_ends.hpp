// The node's ends of tunnels: each is dialled, and joined to an sshd or to a gdbserver.
#pragma once

#include "agent/runner/session.hpp"
#include "agent/ssh/activity.hpp"
#include "schema/tunnel.hpp"

namespace gpurun {

class TunnelEnds {
 public:
  /// `used` is called whenever the hold's idle time is to start again.
  TunnelEnds(Session& session, std::function<void()> used)
      : m_session(session), m_used(std::move(used)) {}

  Task<> serve(DialTunnel order);

 private:
  Task<std::shared_ptr<Stream>> start_sshd(const DialTunnel& order);
  Task<> watch_logins();

  Session& m_session;
  std::function<void()> m_used;
  /// From the first login on.
  std::optional<LoginActivity> m_activity;
};

}  // namespace gpurun

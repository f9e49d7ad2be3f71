// Tunnels: byte streams from a client to an sshd or a gdbserver inside an allocation. They last
// only as long as the link and the direct connection do, and nothing of them is stored.
#pragma once

#include "schema/journal.hpp"
#include "schema/link.hpp"

namespace gpurun {

enum class TunnelTarget { sshd, gdbserver };
BOOST_DESCRIBE_ENUM(TunnelTarget, sshd, gdbserver)

struct TunnelRequest {
  TunnelTarget to = TunnelTarget::sshd;
  /// One of these two names the allocation.
  std::optional<std::string> hold;
  std::optional<std::string> job;
  /// The name under which a gdbserver waits: the job's, or one that is started in this login.
  std::string meeting;

  // For an sshd.
  std::string host_key;
  /// The public key that may log in.
  std::string user_key;
  Strings modules;
  Environment env;
};
BOOST_DESCRIBE_STRUCT(TunnelRequest, (), (to, hold, job, meeting, host_key, user_key, modules, env))

/// The first line in a tunnel, from the node. A gdbserver waits for one in answer.
struct TunnelGreeting {
  /// With this, nothing follows.
  std::optional<std::string> problem;
  Strings notes;
  /// The port that a gdbserver was told to listen on.
  uint16_t port = 0;
  /// The release of a cuda-gdbserver; unset for a plain one.
  std::optional<std::string> cuda;
};
BOOST_DESCRIBE_STRUCT(TunnelGreeting, (), (problem, notes, port, cuda))

/// Who the user is at a site.
struct SiteAccount {
  std::string site;
  std::string user;
  /// gpurun's private folder there.
  std::string folder;
};
BOOST_DESCRIBE_STRUCT(SiteAccount, (), (site, user, folder))

/// The end of a refusal.
constexpr std::string_view k_without_tunnels =
    "'gpurun run --tty --remote bash' still gives a shell on the node, and 'gpurun run --tty --in "
    "a.out --remote cuda-gdb ./a.out' the node's own debugger";

/// An order: make one more connection to the relay, and open it with an empty line.
struct DialTunnel {
  static constexpr auto k_kind = FrameKind::dial_tunnel;
  TunnelRequest request;
  /// A job whose environment an sshd's logins get.
  StartJob login;
  /// These two from the relay.
  Dial dial;
  std::string identity;
};
BOOST_DESCRIBE_STRUCT(DialTunnel, (), (request, login, dial, identity))

/// To a relay. The tunnel's own frames have its number for their call number, and no message.
struct OpenTunnel {
  static constexpr auto k_kind = FrameKind::open_tunnel;
  using Reply = Done;
  std::string folder;
  uint32_t number = 0;
  DialTunnel order;
};
BOOST_DESCRIBE_STRUCT(OpenTunnel, (), (folder, number, order))

/// A record: a login has put off the hold's idle time.
struct HoldUsed {
  static constexpr auto k_kind = FrameKind::hold_used;
};
BOOST_DESCRIBE_STRUCT(HoldUsed, (), ())

}  // namespace gpurun

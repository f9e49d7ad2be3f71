// The keeper of one SSH connection: it runs the node's own sshd on its stdin and stdout, as the
// user, and stays as the parent of whatever the login leaves running.
#pragma once

#include "agent/allocation_folder.hpp"
#include "common/async.hpp"
#include "schema/tunnel.hpp"

namespace gpurun {

/// The keeper's first line of input.
struct SshHostOrder {
  TunnelRequest request;
  StartJob login;
  /// As the runner has chosen them for the hold.
  Environment gpu_variables;
};
BOOST_DESCRIBE_STRUCT(SshHostOrder, (), (request, login, gpu_variables))

/// `gpurun-agent ssh-host ALLOCATION`
int host_ssh(const Path& allocation);

/// `gpurun-agent ssh-session FOLDER`, which sshd runs in place of every command. sshd drops the
/// job's environment, and a login shell would undo the modules.
[[noreturn]] void start_ssh_session(const Path& folder);

/// Touched by each session.
Path login_marker(const AllocationFolder& allocation);

}  // namespace gpurun

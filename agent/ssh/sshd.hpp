// What OpenSSH's sshd needs to serve one connection with no root, from 7.4 on.
#pragma once

#include "common/process.hpp"
#include "schema/tunnel.hpp"

namespace gpurun {

/// What a session is asked to run when the client wants SFTP.
constexpr std::string_view k_sftp_command = "gpurun-sftp";

/// Writes its keys and settings into `folder`, and has it check them. Throws if the node has no
/// sshd that will run; `notes` gets what will not work.
Task<Command> prepare_sshd(const TunnelRequest& request, Path folder, Strings& notes);

/// Throws if there is none.
Path find_sftp_server();

}  // namespace gpurun

// Carries one SSH connection to an sshd in a hold, and opens here the ports that a gdbserver in
// that login is told to listen on.
#pragma once

#include "client/ide/ssh_identity.hpp"
#include "client/ide/tunnel.hpp"

namespace gpurun {

/// Until the connection ends. `login` has the modules and variables that the user has named.
Task<> bridge_ssh(std::shared_ptr<Stream> client, SshIdentity identity, std::string hold,
                  JobSpec login);

}  // namespace gpurun

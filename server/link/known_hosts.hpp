// Host keys for the libssh2 transport. ssh-keygen does the looking up, since libssh2's own reader
// knows neither patterns nor revocations.
#pragma once

#include "server/link/ssh_config.hpp"

namespace gpurun {

struct HostKey {
  std::string type;
  std::string base64;
  bool revoked = false;

  /// From the key as it travels in SSH.
  static HostKey from_wire(std::string_view blob);
};

Task<std::vector<HostKey>> find_known_keys(const SshConfig& config);
void remember_key(const SshConfig& config, const HostKey& key);

/// Host key algorithms, those of the known keys first: a server that is left to choose may show
/// a key of another type, which would look like a changed one.
Strings preferred_algorithms(const std::vector<HostKey>& known);

}  // namespace gpurun

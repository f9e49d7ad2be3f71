// A destination as the user's OpenSSH configuration resolves it. `ssh -G` does the reading, so
// Include, Match and the rest mean what they always do.
#pragma once

#include "server/link/transport.hpp"

namespace gpurun {

struct SshConfig {
  std::string host;
  std::string port;
  std::string user;
  /// The name under which known_hosts has it.
  std::string known_name;
  /// The first takes new keys.
  Strings known_hosts_files;
  /// `true`, `ask` or `accept-new`. A configured `no` counts as the last: keys are always checked.
  std::string host_key_checking;
  Strings identity_files;
  /// Of the agent's keys, only those of `identity_files` are offered.
  bool identities_only = false;
  std::optional<std::string> identity_agent;
  bool has_proxy = false;
  /// ControlPersist is set.
  bool master_persists = false;
  /// In the order of preference, with commas between them.
  std::string ciphers;
  /// As in SshLogin.
  bool for_member = false;
};

/// `ssh` and the options that select the user's configuration.
Strings ssh_command(const SshLogin& login);
Task<SshConfig> resolve_ssh_config(const SshLogin& login);

}  // namespace gpurun

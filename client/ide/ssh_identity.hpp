// The lasting keys with which the user logs in to holds, and the ssh settings that name them.
// A host key for each hold would clash with known_hosts.
#pragma once

#include "common/async.hpp"
#include "common/home.hpp"
#include "schema/tunnel.hpp"

namespace gpurun {

struct SshIdentity {
  Path folder;

  /// Makes the keys if there are none yet.
  static Task<SshIdentity> provide(const Home& home);

  Path host_key() const { return folder / "host_key"; }
  Path user_key() const { return folder / "user_key"; }
  Path known_hosts() const { return folder / "known_hosts"; }
  /// `TYPE BASE64`
  static std::string public_part(const Path& key);
};

/// `gpurun-SITE`
std::string ssh_alias(const std::string& site);
/// One word in ssh's settings.
std::string ssh_quoted(const std::string& text);

/// `NAME VALUE`, as ssh takes them from a file or after `-o`. `proxy_options` are for
/// `gpurun ssh --stdio`.
Strings ssh_settings(const SshIdentity& identity, const SiteAccount& account,
                     const Strings& proxy_options);
/// Those, as a block for ssh's settings file.
std::string ssh_host_block(const SshIdentity& identity, const SiteAccount& account);

/// The words that start this gpurun, with this home, from a program that has another environment.
Strings own_command();

}  // namespace gpurun

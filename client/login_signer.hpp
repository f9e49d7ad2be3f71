// Has the user's ssh-agent sign a group gateway's logins, and nothing else: the gateway must not
// get a signature on a commit or a file, or a login under another account.
#pragma once

#include "common/async.hpp"
#include "schema/text.hpp"

namespace gpurun {

/// What an SSH client signs to log in with a public key (RFC 4252, section 7).
struct LoginChallenge {
  std::string account;
  std::string algorithm;
  std::string key;

  /// Nothing unless `data` is exactly that.
  static std::optional<LoginChallenge> parse(std::string_view data);
};

/// Each as an SSH string. Nothing if no agent answers.
Task<std::optional<std::string>> agent_keys();

/// Throws, saying why, unless `data` is a login for `account` and the agent signs it.
Task<std::string> sign_login(std::string data, std::string account);

}  // namespace gpurun

// From a fresh login to a running relay, installing the agents on the way if they are missing.
#pragma once

#include "common/async_fd.hpp"

namespace gpurun {

/// The agents of this installation, one for each CPU architecture.
struct AgentRelease {
  Path folder;
  Strings names;
  /// From their content, so that different builds never share a folder at a site.
  std::string id;

  static AgentRelease installed();
  Path native() const;
};

/// Fixed text that sh, bash, zsh, tcsh and fish all pass on unchanged.
std::string bootstrap_command();

/// Talks to that command until the relay is ready. If the stream ends first, returns what was
/// printed last.
/// `logged_in` is called when the other end first answers.
Task<std::optional<std::string>> await_relay(Stream& stream, const AgentRelease& agents,
                                             std::function<void()> logged_in);

}  // namespace gpurun

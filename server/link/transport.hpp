// The three ways to a byte stream whose other end is the relay, or the script that installs it.
#pragma once

#include "common/async_fd.hpp"
#include "schema/api.hpp"

namespace gpurun {

/// Puts a question to the user. Nothing if nobody is there to answer.
using Ask = std::function<Task<std::optional<std::string>>(std::string prompt, QuestionKind kind)>;

struct SshLogin {
  std::string destination;
  std::optional<std::string> config_file;
  /// The user's SSH_AUTH_SOCK.
  std::optional<std::string> agent_socket;
  /// A private folder, for the askpass socket.
  Path state_folder;
  Ask ask;
  /// For a group's user: no key or agent of this machine is used, and no new host is accepted.
  bool for_member = false;
};

/// Destroying it ends the connection.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual std::shared_ptr<Stream> stream() const = 0;
  /// Once the stream has ended: why, as Problem::login_needed or Problem::unreachable.
  virtual Task<Error> explain_end() = 0;
};

/// The relay as a child process, with the little environment that sshd would give it.
std::unique_ptr<Transport> start_child(const Path& agent);
Task<std::unique_ptr<Transport>> start_openssh(SshLogin login, std::string command);
Task<std::unique_ptr<Transport>> start_libssh2(SshLogin login, std::string command);

// Both SSH transports say the same.
Error unanswered_error(const std::string& destination, std::string_view prompt);
Error changed_host_key_error(const std::string& host, const Path& known_hosts);
Error unknown_host_key_error(const std::string& destination);
Error denied_error(const std::string& destination, std::string_view detail);
Error unreachable_error(const std::string& destination, std::string_view detail);
/// The login worked, and the remote command ended.
Error ended_error(const std::string& destination, std::string_view errors);

}  // namespace gpurun

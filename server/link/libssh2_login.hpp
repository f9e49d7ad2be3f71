// Logs in with libssh2: connection, host key, then the user's proof. It all blocks, so it runs on
// the transport's own thread.
#pragma once

#include <libssh2.h>

#include "server/link/known_hosts.hpp"

namespace gpurun {

using BlockingAsk = std::function<std::optional<std::string>(const std::string&, QuestionKind)>;

class Libssh2Login {
 public:
  Libssh2Login(std::string destination, SshConfig config, std::vector<HostKey> known,
               BlockingAsk ask);

  /// Throws Problem::login_needed or Problem::unreachable.
  void run();

  LIBSSH2_SESSION* session() const { return m_session.get(); }
  int socket() const { return m_socket.get(); }
  std::string last_error() const;

 private:
  void connect();
  void check_host_key();
  void authenticate();
  std::string offered_methods() const;
  bool is_in() const;

  // These return true if the server took a key, even if it wants more.
  bool try_keys();
  bool try_clients_agent();
  bool try_agent();
  bool try_key_files();
  // These two return true if the user gave an answer, right or wrong.
  bool try_password();
  bool try_keyboard_interactive();
  static LIBSSH2_USERAUTH_KBDINT_RESPONSE_FUNC(answer_prompts);
  static LIBSSH2_USERAUTH_PUBLICKEY_SIGN_FUNC(sign_at_client);
  std::optional<std::string> ask(const std::string& prompt, QuestionKind kind);

  std::string m_destination;
  SshConfig m_config;
  std::vector<HostKey> m_known;
  BlockingAsk m_ask;
  int m_answers = 0;
  bool m_signed = false;
  std::optional<std::string> m_unanswered;
  Fd m_socket;
  std::unique_ptr<LIBSSH2_SESSION, int (*)(LIBSSH2_SESSION*)> m_session;
};

}  // namespace gpurun

// Answers a login's questions for as long as it lives: in the user's terminal and, for a group's
// gateway, with the user's ssh-agent.
#pragma once

#include "client/gateway_client.hpp"
#include "common/async_fd.hpp"

namespace gpurun {

class Prompter {
 public:
  enum class Reach { terminal_and_agent, agent };

  Prompter() = default;
  Prompter(const Prompter&) = delete;
  Prompter& operator=(const Prompter&) = delete;
  ~Prompter() { stop(); }

  /// Does nothing where there is nobody to ask.
  Task<> start(const GatewayClient& gateway, Reach reach = Reach::terminal_and_agent);
  void stop();

 private:
  std::shared_ptr<HttpConnection> m_gateway;
  std::shared_ptr<AsyncFd> m_terminal;
};

/// Null unless this process is in the foreground of one.
std::shared_ptr<AsyncFd> open_own_terminal();
/// Nothing after Ctrl-D.
Task<std::optional<std::string>> ask_in(AsyncFd& terminal, Question question);

/// For whoever follows a job, at each update. A group's gateway cannot log in by itself, so once
/// for each loss of the link the user's ssh-agent is offered.
void help_with_login(const Job& job);

}  // namespace gpurun

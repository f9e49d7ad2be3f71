// Answers a login's questions in the user's terminal, for as long as it lives.
#pragma once

#include "client/gateway_client.hpp"
#include "common/async_fd.hpp"

namespace gpurun {

class Prompter {
 public:
  Prompter() = default;
  Prompter(const Prompter&) = delete;
  Prompter& operator=(const Prompter&) = delete;
  ~Prompter() { stop(); }

  /// Does nothing where there is no terminal to ask in.
  Task<> start(const GatewayClient& gateway);
  void stop();

 private:
  std::shared_ptr<HttpConnection> m_gateway;
  std::shared_ptr<AsyncFd> m_terminal;
};

}  // namespace gpurun

// Carries the system ssh's questions to the gateway. ssh starts the gateway's own program as its
// SSH_ASKPASS, which calls back on a private socket.
#pragma once

#include "server/link/transport.hpp"

namespace gpurun {

/// Holds the socket's path, and tells the program to act as askpass.
constexpr const char* k_askpass_variable = "GPURUN_ASKPASS_SOCKET";

class AskpassServer {
 public:
  AskpassServer(const Path& folder, Ask ask);
  AskpassServer(const AskpassServer&) = delete;
  AskpassServer& operator=(const AskpassServer&) = delete;
  ~AskpassServer();

  /// Adds what makes ssh ask through this server.
  void install(Environment& environment) const;

 private:
  Path m_socket;
  std::shared_ptr<AsyncFd> m_listener;
};

int run_askpass(const Path& socket, const std::string& prompt);

}  // namespace gpurun

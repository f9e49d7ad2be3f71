// The relay's port, which runners dial. It is open only while an allocation is.
// The runner dials, and not the relay, because the relay could learn the runner's address only
// from the journal, which may be late; and so no port is opened on the GPU node.
#pragma once

#include "agent/exchange.hpp"
#include "common/socket.hpp"
#include "schema/journal.hpp"

namespace gpurun {

class DirectListener {
 public:
  explicit DirectListener(Reach reach) : m_reach(reach) {}

  /// Lets in whoever knows the returned key, and hands the connection to `exchange`.
  Dial admit(const std::string& allocation, std::shared_ptr<Exchange> exchange);
  void dismiss(const std::string& allocation);

 private:
  struct Guest {
    std::string key;
    std::shared_ptr<Exchange> exchange;
  };

  Task<> greet(Fd socket);

  Reach m_reach;
  std::shared_ptr<AsyncFd> m_listener;
  std::map<std::string, Guest> m_guests;
  size_t m_handshakes = 0;
};

}  // namespace gpurun

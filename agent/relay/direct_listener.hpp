// The relay's port, which runners dial. It is open only while an allocation is.
// The runner dials, and not the relay, because the relay could learn the runner's address only
// from the journal, which may be late; and so no port is opened on the GPU node.
#pragma once

#include "common/socket.hpp"
#include "schema/journal.hpp"

namespace gpurun {

class DirectListener {
 public:
  explicit DirectListener(Reach reach) : m_reach(reach) {}

  using Take = std::function<void(std::shared_ptr<Stream>)>;

  /// Lets in whoever has this identity and the returned key, and hands their connections to `take`.
  Dial admit(const std::string& identity, Take take);
  void dismiss(const std::string& identity);
  /// Which of this machine's addresses that guest last came in by.
  std::optional<std::string> address_used_by(const std::string& identity) const;

 private:
  struct Guest {
    std::string key;
    Take take;
    std::optional<std::string> address;
  };

  Task<> greet(Fd socket);

  Reach m_reach;
  std::shared_ptr<AsyncFd> m_listener;
  std::map<std::string, Guest> m_guests;
  size_t m_handshakes = 0;
};

}  // namespace gpurun

// Follows an allocation's inboxes, and keeps a direct connection to whoever writes the newest.
#pragma once

#include "agent/allocation_folder.hpp"
#include "agent/runner/dialer.hpp"

namespace gpurun {

class OrderDesk : public std::enable_shared_from_this<OrderDesk> {
 public:
  /// `obey` gets every order but Dial.
  OrderDesk(AllocationFolder folder, std::shared_ptr<Exchange> exchange,
            std::function<void(const Frame&)> obey)
      : m_folder(std::move(folder)), m_exchange(std::move(exchange)), m_obey(std::move(obey)) {}

  /// False while no inbox is visible; call it again then.
  bool start();
  /// Until the first try to connect has succeeded or failed.
  Task<> dialled(Deadline deadline);

 private:
  void adopt_newer_inboxes();
  Task<> watch_inboxes();
  Task<> take_orders();
  void take(const Frame& order);

  AllocationFolder m_folder;
  std::shared_ptr<Exchange> m_exchange;
  std::function<void(const Frame&)> m_obey;
  std::optional<Path> m_inbox;
  std::shared_ptr<Dialer> m_dialer;
};

}  // namespace gpurun

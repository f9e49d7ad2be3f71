#include "agent/runner/order_desk.hpp"

namespace gpurun {
namespace {

constexpr Interval k_inbox_check = 500ms;
/// With a live connection, a newer inbox is rare: only if its relay is cut off from the gateway.
constexpr Interval k_inbox_check_when_direct = 2s;

}  // namespace

bool OrderDesk::start() {
  adopt_newer_inboxes();
  if (m_inbox) {
    spawn(take_orders(), shared_from_this());
    spawn(watch_inboxes(), shared_from_this());
  }
  return m_inbox.has_value();
}

Task<> OrderDesk::dialled(Deadline deadline) {
  if (const auto dialer = m_dialer) {
    co_await dialer->settled(deadline);
  }
}

void OrderDesk::adopt_newer_inboxes() {
  while (const auto inbox = m_folder.inbox_after(m_inbox)) {
    // The old one is read to its end first, since it may hold stdin that nobody has any longer.
    for (uint64_t offset = m_exchange->received(); m_inbox;) {
      const std::string orders = read_journal(*m_inbox, offset);
      if (orders.empty()) {
        break;
      }
      offset += for_each_frame(orders, std::bind_front(&OrderDesk::take, this));
    }
    m_inbox = inbox;
    m_exchange->follow(*inbox, 0);
    if (m_dialer) {
      std::exchange(m_dialer, nullptr)->stop();
    }
  }
}

Task<> OrderDesk::watch_inboxes() {
  while (true) {
    co_await sleep_for(m_exchange->is_direct() ? k_inbox_check_when_direct : k_inbox_check);
    adopt_newer_inboxes();
  }
}

Task<> OrderDesk::take_orders() {
  while (true) {
    const std::string orders = co_await m_exchange->receive();
    for_each_frame(orders, std::bind_front(&OrderDesk::take, this));
    trim_journal(*m_inbox, m_exchange->received());
    co_await yield();
  }
}

void OrderDesk::take(const Frame& order) {
  if (order.kind != FrameKind::dial) {
    m_obey(order);
  } else if (auto dial = order.as<Dial>(); dial.port != 0) {
    m_dialer = std::make_shared<Dialer>(std::move(dial), m_folder.name(), m_exchange);
    spawn(m_dialer->run(), m_dialer);
  }
}

}  // namespace gpurun

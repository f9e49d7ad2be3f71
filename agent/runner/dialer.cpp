#include "agent/runner/dialer.hpp"

#include "agent/tls.hpp"
#include "common/socket.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

constexpr Interval k_shortest_pause = 2s;
constexpr Interval k_longest_pause = 2min;

}  // namespace

Dialer::Dialer(Dial dial, std::string allocation, std::shared_ptr<Exchange> exchange)
    : m_dial(std::move(dial)),
      m_allocation(std::move(allocation)),
      m_exchange(std::move(exchange)) {
  if (m_dial.host == host_name()) {
    m_dial.addresses = {"127.0.0.1"};
  }
}

Task<> Dialer::run() {
  Interval pause = k_shortest_pause;
  while (!m_stopped) {
    if (m_exchange->is_direct()) {
      pause = k_shortest_pause;
    } else {
      for (const auto& address : m_dial.addresses) {
        ++m_tries_under_way;
        spawn(try_address(address), shared_from_this());
      }
      pause = std::min(2 * pause, k_longest_pause);
    }
    m_has_tried = true;
    m_try_ended.notify();
    co_await sleep_for(pause);
  }
}

Task<> Dialer::try_address(std::string address) {
  const Finally ended([this] {
    --m_tries_under_way;
    m_try_ended.notify();
  });
  if (Fd socket = start_connecting(address, m_dial.port)) {
    const auto connection = co_await connect_tls(std::move(socket), m_allocation, m_dial.key);
    if (connection && !m_stopped && !m_exchange->is_direct()) {
      m_exchange->offer(connection);
    }
  }
}

Task<> Dialer::settled(Deadline deadline) {
  while ((!m_has_tried || m_tries_under_way > 0) && !m_exchange->is_direct() &&
         Clock::now() < deadline) {
    co_await m_try_ended.wait(deadline);
  }
}

}  // namespace gpurun

// Keeps a runner connected to the relay of one inbox.
#pragma once

#include "agent/exchange.hpp"
#include "schema/journal.hpp"

namespace gpurun {

class Dialer : public std::enable_shared_from_this<Dialer> {
 public:
  Dialer(Dial dial, std::string allocation, std::shared_ptr<Exchange> exchange);

  /// Dials, and dials again whenever the connection is gone, until stop().
  Task<> run();
  void stop() { m_stopped = true; }
  /// Until the first try has succeeded or failed. A short job may be over before that.
  Task<> settled(Deadline deadline);

 private:
  Task<> try_address(std::string address);

  Dial m_dial;
  std::string m_allocation;
  std::shared_ptr<Exchange> m_exchange;
  size_t m_tries_under_way = 0;
  bool m_has_tried = false;
  bool m_stopped = false;
  Event m_try_ended;
};

}  // namespace gpurun

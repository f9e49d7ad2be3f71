// One allocation as the relay serves it: orders go to its inbox, records go to the gateway.
#pragma once

#include "agent/allocation_folder.hpp"
#include "agent/exchange.hpp"
#include "agent/relay/direct_listener.hpp"
#include "common/process.hpp"
#include "schema/tunnel.hpp"

namespace gpurun {

class RelayedAllocation {
 public:
  /// `listener` is null where the direct connection is turned off.
  RelayedAllocation(const OpenAllocation& request, std::string_view orders,
                    std::shared_ptr<Channel> gateway, DirectListener* listener);
  RelayedAllocation(const RelayedAllocation&) = delete;
  RelayedAllocation& operator=(const RelayedAllocation&) = delete;
  ~RelayedAllocation();

  const std::shared_ptr<Exchange>& exchange() const { return m_exchange; }

  /// As SubmitAllocation::launch says.
  Task<CommandResult> launch(Command command, std::string script);
  /// Has the runner make one more connection. Throws if it cannot.
  Task<std::shared_ptr<Stream>> dial_tunnel(DialTunnel order);

 private:
  AllocationFolder m_folder;
  DirectListener* m_listener;
  std::shared_ptr<Exchange> m_exchange;
  Event m_changed;
};

}  // namespace gpurun

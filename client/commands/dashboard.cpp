// dashboard.
#include "schema/dashboard.hpp"

#include "client/browser.hpp"
#include "client/console.hpp"
#include "client/gateway_client.hpp"
#include "client/invocation.hpp"

namespace gpurun {
namespace {

struct DashboardAddress {
  std::string url;
};
BOOST_DESCRIBE_STRUCT(DashboardAddress, (), (url))

}  // namespace

Task<int> dashboard_command(const Invocation& invocation) {
  GatewayClient gateway;
  const auto status = co_await gateway.get<GatewayStatus>("/v1/gateway");
  const TicketRequest request{std::string(k_sessions_path)};
  const auto ticket = co_await gateway.post<BrowserPass>(std::string(k_tickets_path), request);
  // A fragment reaches no log and no Referer.
  const DashboardAddress address{formatted("{}/#ticket={}", status.url, ticket.secret)};

  if (!invocation.print_only && !invocation.json) {
    const auto obstacle = co_await open_in_browser(address.url);
    if (!obstacle) {
      console().say("the dashboard is open at " + status.url);
      co_return 0;
    }
    console().say(formatted("{}; open this address, which logs in once within {}", *obstacle,
                            format_duration(k_ticket_life)));
  }
  console().report(invocation.json, address, address.url + "\n");
  co_return 0;
}

}  // namespace gpurun

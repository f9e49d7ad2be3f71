// gateway status and stop.
#include "client/console.hpp"
#include "client/gateway_client.hpp"
#include "client/gateway_start.hpp"
#include "client/invocation.hpp"
#include "client/table.hpp"

namespace gpurun {

Task<int> gateway_status_command(const Invocation& invocation) {
  GatewayClient gateway;
  const auto status = co_await gateway.get<GatewayStatus>("/v1/gateway");
  console().report(invocation.json, status,
                   format_facts({{"user", status.user.value_or("")},
                                 {"process", std::to_string(status.pid)},
                                 {"version", status.version},
                                 {"active jobs", std::to_string(status.active_jobs)},
                                 {"socket", status.socket},
                                 {"url", status.url},
                                 {"token file", status.token_file},
                                 {"log", status.log_file}}));
  co_return 0;
}

Task<int> gateway_stop_command(const Invocation& invocation) {
  GatewayClient gateway(nullptr);  // A group's is its administrator's to stop.
  std::optional<GatewayStatus> stopped;
  if (connect_if_running(gateway.home())) {
    stopped = co_await gateway.get<GatewayStatus>("/v1/gateway");
    co_await gateway.request("POST", "/v1/gateway/stop", "");
    co_await gateway.hung_up();
  }
  if (!stopped) {
    console().say("no gateway of yours is running");
  } else if (stopped->active_jobs > 0) {
    console().say("the gateway has stopped; its jobs go on, and the next command picks them up");
  }
  console().report(invocation.json, stopped, "");
  co_return 0;
}

}  // namespace gpurun

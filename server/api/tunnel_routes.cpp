// Tunnels, and what a client needs to log in through one.
#include "common/websocket_stream.hpp"
#include "server/api/call.hpp"

namespace gpurun {
namespace {

constexpr size_t k_longest_meeting = 64;

void validate_tunnel(const TunnelRequest& request) {
  if (!is_word(request.meeting, "") || request.meeting.size() > k_longest_meeting) {
    fail(Problem::invalid, "meeting must be 1 to {} letters and digits", k_longest_meeting);
  }
  if (request.hold.has_value() == request.job.has_value()) {
    fail(Problem::invalid, "name either a hold or a job");
  }
  if (request.to == TunnelTarget::sshd &&
      (!request.hold || request.host_key.empty() || !is_word(request.user_key, " +/=-@."))) {
    fail(Problem::invalid, "an sshd needs a hold, a host_key, and a user_key as 'TYPE BASE64'");
  }
  validate_modules(request.modules);
  validate_environment(request.env);
}

Task<> serve_tunnel(Call& call) {
  co_await call.start_websocket();
  const auto client = std::make_shared<WebSocketStream>(call.connection());
  const std::string line = co_await read_line(*client);
  std::shared_ptr<Stream> tunnel;
  TunnelGreeting refusal;
  try {
    auto request = from_json<TunnelRequest>(line, UnknownKeys::reject);
    validate_tunnel(request);
    tunnel = co_await call.gateway().jobs.allocations().open_tunnel(std::move(request));
  } catch (const Error& error) {
    refusal.problem = printable(error.what());
  }
  if (tunnel) {
    co_await join_streams(client, tunnel);
  } else {
    co_await write_line(*client, to_json(refusal));
    co_await call.connection()->send_close();
  }
}

Task<> get_account(Call& call) {
  const auto site = call.gateway().sites.get_or_default(call.query("site"));
  require_tunnels(*site, TunnelTarget::sshd);
  co_await site->connect();
  const SiteAccount account{site->name(), site->welcome().user, site->welcome().root};
  co_await call.reply(account);
}

constexpr std::array k_tunnel_routes = {
    Route{"GET", "/v1/tunnel", serve_tunnel},
    Route{"GET", "/v1/tunnel/account", get_account},
};

}  // namespace

std::span<const Route> tunnel_routes() {
  return k_tunnel_routes;
}

}  // namespace gpurun

// Tells a page when to look again, so that it need not keep asking.
#include "schema/dashboard.hpp"
#include "server/api/browser.hpp"
#include "server/api/call.hpp"

namespace gpurun {
namespace {

/// Changes within this time make one notice.
constexpr Interval k_notice_spacing = 200ms;
/// For what changes without a word: a site's file, or its link while no job is there.
constexpr Interval k_notice_heartbeat = 5s;

Task<> close_when_left(std::shared_ptr<HttpConnection> connection) {
  co_await connection->receive();
  connection->close();
}

Task<> send_changes(Call& call) {
  co_await call.start_websocket();
  spawn(close_when_left(call.connection()));
  const Event changed = call.gateway().store.changed();
  while (true) {  // Until sending fails.
    const uint64_t seen = changed.count();
    const std::string notice = to_json(ChangeNotice{call.gateway().jobs.count_active()});
    co_await call.connection()->send_text(notice);
    co_await sleep_for(k_notice_spacing);
    co_await changed.wait_past(seen, Clock::now() + k_notice_heartbeat);
  }
}

constexpr std::array k_change_routes = {Route{"GET", "/v1/changes", send_changes}};

}  // namespace

std::span<const Route> change_routes() {
  return k_change_routes;
}

}  // namespace gpurun

#include "server/gateway.hpp"

namespace gpurun {

bool Gateway::is_busy(const std::optional<std::string>& site) {
  return jobs.count_active(site) > 0 ||
         std::ranges::any_of(jobs.allocations().holds(),
                             [&](const Hold& hold) { return !site || hold.site == site; });
}

void Gateway::require_idle(const std::string& site) {
  if (const size_t active = jobs.count_active(site)) {
    fail(Problem::conflict,
         "site {} has {} active job{}; wait for them, or cancel them (see 'gpurun ls')", site,
         active, active == 1 ? "" : "s");
  }
  if (is_busy(site)) {
    fail(Problem::conflict, "site {} has a hold; first run 'gpurun release'", site);
  }
}

Task<> Gateway::stop() {
  stop_wanted.notify();
  co_await sleep_for(1h);
}

}  // namespace gpurun

#include "server/jobs/retention.hpp"

#include "server/gateway_settings.hpp"

namespace gpurun {
namespace {

constexpr Duration k_least_age = 90 * 24h;
/// Each costs a sync, and requests are served between them.
constexpr int k_removals_at_a_time = 100;

}  // namespace

Retention::Retention(Jobs& jobs, const JobStore& store, Path settings_file)
    : m_jobs(jobs), m_store(store), m_settings_file(std::move(settings_file)) {
  look_in(1s);
}

void Retention::look_in(Interval delay) {
  m_next_look.emplace(delay, [this] { spawn(remove_expired()); });
}

Task<> Retention::remove_expired() {
  look_in(24h);
  const Strings ids = m_store.expired(GatewaySettings::load(m_settings_file).keep_jobs,
                                      wall_clock() - k_least_age, k_removals_at_a_time);
  for (const auto& id : ids) {
    co_await m_jobs.remove(id);
    co_await yield();
  }
  if (ids.size() == k_removals_at_a_time) {
    look_in(100ms);
  }
}

}  // namespace gpurun

#include "server/sites/queue_watch.hpp"

#include "server/log.hpp"

namespace gpurun {
namespace {

/// After a change, queries come at 1/16, 1/8, 1/4 and 1/2 of the interval.
constexpr int k_first_pause_divisor = 16;
/// Even when many jobs are cancelled at once.
constexpr Interval k_least_gap = 100ms;

}  // namespace

void QueueWatch::watch(const std::string& name, std::function<void()> on_answer) {
  m_watched[name].on_answer = std::move(on_answer);
  if (!std::exchange(m_running, true)) {
    spawn(run(), shared_from_this());
  }
  expect_change();
}

void QueueWatch::forget(const std::string& name) {
  m_watched.erase(name);
  m_schedule_changed.notify();
}

QueueView QueueWatch::view(const std::string& name) const {
  const auto found = m_watched.find(name);
  return found == m_watched.end() ? QueueView() : found->second.view;
}

void QueueWatch::expect_change() {
  m_pause = m_interval / k_first_pause_divisor;
  ask_by(Clock::now() + m_pause);
}

void QueueWatch::ask_by(Deadline deadline) {
  m_next_query = std::min(m_next_query, std::max(deadline, m_last_query + k_least_gap));
  m_schedule_changed.notify();
}

Task<bool> QueueWatch::refresh(Interval delay) {
  const uint64_t wanted = m_queries_started + 1;
  ask_by(Clock::now() + delay);
  while (m_query_ended.count() < wanted) {
    co_await m_query_ended.wait();
  }
  co_return !m_last_query_failed;
}

Task<> QueueWatch::run() {
  while (!m_watched.empty()) {
    if (Clock::now() < m_next_query) {
      co_await m_schedule_changed.wait(m_next_query);
      continue;
    }
    m_next_query = k_never;
    m_last_query = Clock::now();
    m_pause = std::min(2 * m_pause, m_interval);
    ++m_queries_started;
    co_await ask();
    ask_by(Clock::now() + m_pause);
    m_query_ended.notify();
  }
  m_next_query = k_never;
  m_running = false;
}

Task<> QueueWatch::ask() {
  Strings names;
  std::ranges::transform(m_watched, std::back_inserter(names),
                         [](const auto& entry) { return entry.first; });
  std::vector<QueueEntry> entries;
  try {
    entries = co_await m_query(names);
    m_last_query_failed = false;
  } catch (const Error& error) {
    if (!std::exchange(m_last_query_failed, true)) {
      log::warning("cannot ask the scheduler: {}", error.what());
    }
    co_return;
  }
  std::ranges::sort(entries, {},
                    [](const QueueEntry& entry) { return std::tie(entry.name, entry.state); });
  for (const auto& name : names) {
    const auto watched = m_watched.find(name);
    if (watched == m_watched.end()) {
      continue;
    }
    QueueView& view = watched->second.view;
    const auto listed = std::ranges::lower_bound(entries, name, {}, &QueueEntry::name);
    if (listed != entries.end() && listed->name == name) {
      view = {.entry = *listed};
    } else {
      ++view.absences;
    }
    watched->second.on_answer();
  }
}

}  // namespace gpurun

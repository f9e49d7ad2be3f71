// What the scheduler says about a site's allocations, from one shared query per interval, and
// none while there are no allocations. Runners report their own progress, so this only has to
// explain a wait and to notice an allocation that ended without a word.
#pragma once

#include "server/link/link.hpp"
#include "server/scheduler/scheduler.hpp"

namespace gpurun {

struct QueueView {
  /// The liveliest scheduler job of that name, as last listed.
  std::optional<QueueEntry> entry;
  /// Answers in a row that have not listed it.
  int absences = 0;
};

class QueueWatch : public std::enable_shared_from_this<QueueWatch> {
 public:
  /// Lists the allocations of these names; throws if it cannot.
  using Query = std::function<Task<std::vector<QueueEntry>>(Strings)>;

  explicit QueueWatch(Query query) : m_query(std::move(query)) {}

  void set_interval(Interval interval) { m_interval = interval; }

  /// `on_answer` is called after each answer, until forget().
  void watch(const std::string& name, std::function<void()> on_answer);
  void forget(const std::string& name);
  QueueView view(const std::string& name) const;

  /// Something is about to change: ask soon, and back off from there.
  void expect_change();
  /// Until a query that starts at most `delay` from now has ended. False if it failed.
  Task<bool> refresh(Interval delay);

 private:
  struct Watched {
    QueueView view;
    std::function<void()> on_answer;
  };

  Task<> run();
  Task<> ask();
  void ask_by(Deadline deadline);

  Query m_query;
  Interval m_interval{};
  std::map<std::string, Watched> m_watched;
  bool m_running = false;

  Interval m_pause{};
  Deadline m_next_query = k_never;
  Deadline m_last_query;
  Event m_schedule_changed;

  uint64_t m_queries_started = 0;
  bool m_last_query_failed = false;
  /// Its count is the number of queries that have ended.
  Event m_query_ended;
};

}  // namespace gpurun

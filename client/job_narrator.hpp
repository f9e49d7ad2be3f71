// Tells the user what a job is doing: one changing line on a terminal, and otherwise a line only
// when there is news.
#pragma once

#include <set>

#include "common/async.hpp"
#include "schema/job.hpp"

namespace gpurun {

class JobNarrator {
 public:
  /// `announce_start`: leave a line that says where the job runs.
  explicit JobNarrator(bool announce_start) : m_announce_start(announce_start) {}

  void update(const Job& job);
  /// For FollowOptions::on_update.
  std::function<bool(const Job&)> listener() {
    return [this](const Job& job) {
      update(job);
      return true;
    };
  }

 private:
  void tell_waiting();
  void tell_link_problem();

  bool m_announce_start;
  Job m_job;
  Deadline m_began = Clock::now();
  std::set<std::string> m_told;
  std::optional<Alarm> m_tick;
  std::optional<Alarm> m_link_grace;
};

/// Says how it ended, unless its exit status says it all.
void tell_end(const Job& job);

/// "1.0 MiB of 4.0 MiB (25%)"
std::string describe(Progress progress);

}  // namespace gpurun

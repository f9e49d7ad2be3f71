// A job while it belongs to an allocation.
#pragma once

#include "server/jobs/orders.hpp"

namespace gpurun {

struct Assignment {
  AssignmentRecord record;
  std::shared_ptr<LiveJob> job;
  JobDetail detail;

  /// Its order may have reached an inbox, on this link or an earlier one.
  bool may_be_posted = false;
  bool is_staging = false;
  /// Set once its order has been posted on the present link.
  std::optional<OrderBook> orders;
  std::optional<Deadline> stop_since;

  /// Either of these: it only remains to be settled.
  std::optional<JobEnded> ended;
  std::optional<Outcome> outcome;

  bool is_over() const { return ended || outcome; }
  std::optional<int> stop_signal() const { return job->control().stop_signal; }
  bool was_evicted() const {
    return ended && ended->cause == EndCause::scheduler && !stop_signal();
  }
};

}  // namespace gpurun

// An alarm that, like Slurm's time limit, leaves out the time for which the job is suspended.
#pragma once

#include "common/async.hpp"

namespace gpurun {

/// It counts in ticks, and one that has taken very long was mostly spent stopped.
class RunTimeLimit {
 public:
  RunTimeLimit(Interval limit, std::function<void()> action)
      : m_left(limit), m_action(std::move(action)) {
    await_tick();
  }

 private:
  void await_tick() {
    m_tick.emplace(std::min<Interval>(m_left, 1s), [this, began = Clock::now()] {
      m_left -= std::min<Interval>(Clock::now() - began, 2s);
      if (m_left > 0s) {
        await_tick();
      } else {
        m_action();
      }
    });
  }

  Interval m_left;
  std::function<void()> m_action;
  std::optional<Alarm> m_tick;
};

}  // namespace gpurun

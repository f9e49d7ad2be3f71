// Tells logins that are in use from those that are merely open, as an IDE leaves them.
#pragma once

#include "common/process.hpp"

namespace gpurun {

class LoginActivity {
 public:
  /// Each command that is started through an sshd touches `marker`.
  explicit LoginActivity(Path marker) : m_marker(std::move(marker)) {}

  /// All processes of a login are below its keeper.
  void add(Process keeper) { m_keepers.push_back(std::move(keeper)); }
  void count_traffic(size_t bytes);

  /// Since the last call: whether a command was started, a key was pressed, more than keep-alives
  /// passed, or a process computed or had a GPU open.
  bool has_stirred();

 private:
  Path m_marker;
  std::vector<Process> m_keepers;

  Deadline m_burst_began;
  size_t m_burst_bytes = 0;
  bool m_had_burst = false;

  Deadline m_last_look = Clock::now();
  Interval m_cpu_time{};
  int64_t m_marked_at = 0;
  int64_t m_typed_at = 0;
};

}  // namespace gpurun

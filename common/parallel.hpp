// Blocking work on many files, a few at a time: on NFS each waits for the server, and on a local
// disk for one core.
#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <future>
#include <vector>

namespace gpurun {

/// Calls `work` with each number below `count`. After an exception no more calls begin, and one of
/// the exceptions is rethrown when all have returned.
inline void in_parallel(size_t count, const std::function<void(size_t)>& work) {
  constexpr size_t k_most_threads = 4;
  constexpr size_t k_least_per_thread = 2;
  std::atomic<size_t> next = 0;
  const auto take_turns = [&] {
    try {
      for (size_t index = next++; index < count; index = next++) {
        work(index);
      }
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < std::min(k_most_threads, count / k_least_per_thread)) {
    // Deferred only where no more threads are allowed.
    helpers.push_back(std::async(std::launch::async | std::launch::deferred, take_turns));
  }
  take_turns();
  std::ranges::for_each(helpers, &std::future<void>::get);
}

}  // namespace gpurun

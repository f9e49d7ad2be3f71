// Lets a test drive coroutines from plain code.
#pragma once

#include "tests/unit/support.hpp"

namespace gpurun {

template <class T>
Task<> store_in(std::optional<T>& result, Task<T> task) {
  result = co_await std::move(task);
}

/// Runs the event loop until `task` ends, and returns what it did.
template <class T>
T result_of(Task<T> task) {
  std::optional<T> result;
  complete(store_in(result, std::move(task)));
  return std::move(*result);
}

/// Runs the event loop until `met` holds. False if it never does.
inline bool eventually(const std::function<bool()>& met) {
  const Deadline deadline = Clock::now() + 30s;
  while (!met() && Clock::now() < deadline) {
    complete(sleep_for(1ms));
  }
  return met();
}

}  // namespace gpurun

// Coroutines on the process's one event loop. All but offload()'s work runs on one thread.
//
// Nothing is cancelled from outside: to end a coroutine, close or notify what it waits on.
// A coroutine may hold references to its arguments only while its caller awaits it.
// GCC 12 miscompiles two things without a warning: braced and capturing temporaries inside
// `co_await`, and `co_await` in the condition of an `if` or a loop. Name the value first.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

// Boost 1.81's awaitable.hpp relies on <utility> having been included.
#include <boost/asio/awaitable.hpp>

#include "schema/units.hpp"

namespace boost::asio {
class io_context;
}  // namespace boost::asio

namespace gpurun {

template <class T = void>
using Task = boost::asio::awaitable<T>;

using Clock = std::chrono::steady_clock;
using Interval = Clock::duration;
using Deadline = Clock::time_point;
constexpr Deadline k_never = Deadline::max();

boost::asio::io_context& event_loop();

/// Runs the loop until `task` ends, and returns or throws what it did.
int run_event_loop(Task<int> task);

/// Starts `task` soon, and keeps `owner` alive until it ends.
void spawn(Task<> task, std::shared_ptr<void> owner = {});
/// Sets who hears of an exception that ends a spawned task; by default, stderr.
void on_stray_error(std::function<void(const std::exception&)> report);

/// Calls `action` on the loop's thread. The one function here that any thread may call.
void post_to_loop(std::function<void()> action);
/// Runs blocking work on a thread of its own, and rethrows what it throws.
Task<> offload(std::function<void()> work);

Task<> sleep_for(Interval interval);
/// Lets other coroutines run.
Task<> yield();

/// Wakes coroutines so that they look at some state again. Its copies are the same event.
class Event {
 public:
  Event();

  void notify();
  /// How often notify() was called. A loop that awaits other things notes this before it looks at
  /// the state, and so misses nothing.
  uint64_t count() const;

  /// Until the next notify(). False if the deadline came first.
  Task<bool> wait(Deadline deadline = k_never) const { return wait_past(count(), deadline); }
  Task<bool> wait_past(uint64_t seen, Deadline deadline = k_never) const;

 private:
  struct State;
  static Task<bool> wait_on(std::shared_ptr<State> state, uint64_t seen, Deadline deadline);

  std::shared_ptr<State> m_state;
};

/// Calls `action` after `delay`, unless it is destroyed first.
class Alarm {
 public:
  Alarm(Interval delay, std::function<void()> action);
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;
  ~Alarm();

  bool has_rung() const;

 private:
  struct State;
  std::shared_ptr<State> m_state;
};

/// Calls `action` on the loop for each of these signals, for as long as it lives.
class SignalWatch {
 public:
  SignalWatch(const std::vector<int>& signals, std::function<void(int)> action);
  SignalWatch(const SignalWatch&) = delete;
  SignalWatch& operator=(const SignalWatch&) = delete;
  ~SignalWatch();

 private:
  struct State;
  std::shared_ptr<State> m_state;
};

/// Calls `action` when the scope ends, however it ends.
class Finally {
 public:
  explicit Finally(std::function<void()> action) : m_action(std::move(action)) {}
  Finally(const Finally&) = delete;
  Finally& operator=(const Finally&) = delete;
  ~Finally() { m_action(); }

 private:
  std::function<void()> m_action;
};

}  // namespace gpurun

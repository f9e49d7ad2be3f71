#include "common/async.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/impl/src.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <unistd.h>

#include <csignal>
#include <list>
#include <thread>

#include "common/fd.hpp"

namespace gpurun {
namespace {

namespace asio = boost::asio;
using ErrorCode = boost::system::error_code;

std::function<void(const std::exception&)>& stray_error_reporter() {
  static std::function<void(const std::exception&)> report = [](const std::exception& error) {
    std::ignore = try_write_all(STDERR_FILENO, formatted("gpurun: {}\n", error.what()));
  };
  return report;
}

Task<> store_result(Task<int> task, int& result) {
  result = co_await std::move(task);
}

void start(Task<> task, std::function<void(const std::exception_ptr&)> on_end) {
  asio::co_spawn(event_loop(), std::move(task), std::move(on_end));
}

Task<> run_soon(Task<> task) {
  // co_spawn would start it inside the caller, whose state may be half changed.
  co_await yield();
  co_await std::move(task);
}

}  // namespace

asio::io_context& event_loop() {
  // Never destroyed: offloaded threads and suspended coroutines may be left when a program ends.
  static auto* const loop = new asio::io_context(1);
  return *loop;
}

int run_event_loop(Task<int> task) {
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  int result = 0;
  std::exception_ptr failure;
  start(store_result(std::move(task), result), [&](const std::exception_ptr& error) {
    failure = error;
    event_loop().stop();
  });
  event_loop().restart();
  event_loop().run();
  if (failure) {
    std::rethrow_exception(failure);
  }
  return result;
}

void spawn(Task<> task, std::shared_ptr<void> owner) {
  start(run_soon(std::move(task)), [owner = std::move(owner)](const std::exception_ptr& failure) {
    try {
      if (failure) {
        std::rethrow_exception(failure);
      }
    } catch (const std::exception& error) {
      stray_error_reporter()(error);
    }
  });
}

void on_stray_error(std::function<void(const std::exception&)> report) {
  stray_error_reporter() = std::move(report);
}

void post_to_loop(std::function<void()> action) {
  asio::post(event_loop(), std::move(action));
}

Task<> offload(std::function<void()> work) {
  Event finished;
  std::exception_ptr failure;
  std::thread worker([&] {
    // Signals are the loop thread's business; here they would only interrupt system calls.
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    post_to_loop([&] { finished.notify(); });
  });
  co_await finished.wait();
  worker.join();
  if (failure) {
    std::rethrow_exception(failure);
  }
}

Task<> sleep_for(Interval interval) {
  const Event never;
  co_await never.wait(Clock::now() + interval);
}

Task<> yield() {
  co_await asio::post(event_loop(), asio::use_awaitable);
}

struct Event::State {
  uint64_t count = 0;
  std::list<asio::steady_timer> waiters;
};

Event::Event() : m_state(std::make_shared<State>()) {}

void Event::notify() {
  ++m_state->count;
  for (auto& waiter : m_state->waiters) {
    waiter.cancel();
  }
}

uint64_t Event::count() const {
  return m_state->count;
}

Task<bool> Event::wait_past(uint64_t seen, Deadline deadline) const {
  return wait_on(m_state, seen, deadline);
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the state must outlive its Event.
Task<bool> Event::wait_on(std::shared_ptr<State> state, uint64_t seen, Deadline deadline) {
  if (state->count == seen) {
    const auto waiter = state->waiters.emplace(state->waiters.end(), event_loop(), deadline);
    ErrorCode ignored;
    co_await waiter->async_wait(asio::redirect_error(asio::use_awaitable, ignored));
    state->waiters.erase(waiter);
  }
  co_return state->count != seen;
}

struct Alarm::State {
  asio::steady_timer timer{event_loop()};
  std::function<void()> action;
  bool rung = false;
};

Alarm::Alarm(Interval delay, std::function<void()> action) : m_state(std::make_shared<State>()) {
  m_state->action = std::move(action);
  m_state->timer.expires_after(delay);
  m_state->timer.async_wait([weak = std::weak_ptr(m_state)](ErrorCode /*cancelled*/) {
    if (const auto state = weak.lock()) {
      state->rung = true;
      state->action();
    }
  });
}

Alarm::~Alarm() = default;

bool Alarm::has_rung() const {
  return m_state->rung;
}

struct SignalWatch::State : std::enable_shared_from_this<State> {
  asio::signal_set signals{event_loop()};
  std::function<void(int)> action;

  void await_next() {
    signals.async_wait([weak = weak_from_this()](ErrorCode /*cancelled*/, int number) {
      if (const auto state = weak.lock()) {
        state->await_next();
        state->action(number);
      }
    });
  }
};

SignalWatch::SignalWatch(const std::vector<int>& signals, std::function<void(int)> action)
    : m_state(std::make_shared<State>()) {
  m_state->action = std::move(action);
  for (const int number : signals) {
    m_state->signals.add(number);
    // Asio leaves SA_RESTART out, and calls on network file systems would then fail with EINTR.
    struct sigaction handling{};
    sigaction(number, nullptr, &handling);
    handling.sa_flags |= SA_RESTART;
    sigaction(number, &handling, nullptr);
  }
  m_state->await_next();
}

SignalWatch::~SignalWatch() = default;

}  // namespace gpurun

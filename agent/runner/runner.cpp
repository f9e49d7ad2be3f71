#include "agent/runner/runner.hpp"

#include <csignal>

#include "agent/runner/dialer.hpp"
#include "agent/runner/guard.hpp"
#include "agent/runner/job_run.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

constexpr Interval k_inbox_check = 500ms;
/// With a live connection, a newer inbox is rare: only if its relay is cut off from the gateway.
constexpr Interval k_inbox_check_when_direct = 2s;
/// How long the allocation is kept just to deliver the last records sooner than the journal would.
constexpr Interval k_dial_patience = 500ms;
constexpr Interval k_mirror_patience = 2s;

class Runner : public std::enable_shared_from_this<Runner> {
 public:
  Runner(Path folder, Duration file_delay)
      : m_folder(std::move(folder)), m_file_delay(file_delay) {}

  Task<> run() {
    const SignalWatch eviction({SIGTERM, k_guard_died},
                               [this](int signal) { evict(signal == k_guard_died); });
    unblock_signals();

    Claim claim = Claim::no_folder;
    co_await await_files([&] {
      claim = m_folder.claim();
      return claim != Claim::no_folder;
    });
    if (claim == Claim::taken) {
      co_return;  // Withdrawn, requeued or submitted twice: the job is not ours to run.
    }
    m_exchange->send(make_frame(
        RunnerStarted{own_variable("SLURMD_NODENAME").value_or(host_name()), scheduler_id()}));
    try {
      co_await await_files([this] { return adopt_newer_inbox(); });
      spawn(take_orders(), shared_from_this());
      spawn(watch_inboxes(), shared_from_this());
      co_await await_files([this] { return m_job != nullptr; });
      co_await m_job->run();
    } catch (const Error& error) {
      m_exchange->send(make_frame(RunnerFailed{error.what()}));
    }
    co_await deliver();
  }

 private:
  static void unblock_signals() {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, k_guard_died);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_UNBLOCK, &signals, nullptr);
  }

  static std::optional<std::string> scheduler_id() {
    const auto slurm = own_variable("SLURM_JOB_ID");
    return slurm ? slurm : own_variable("JOB_ID");
  }

  void evict(bool by_force) {
    m_evicted = true;
    m_changed.notify();
    if (m_job) {
      m_job->evict(Clock::now() - m_started, by_force);
    }
  }

  Task<> await_files(std::function<bool()> have_arrived) {
    const Deadline deadline = Clock::now() + m_file_delay;
    while (m_evicted || !have_arrived()) {
      if (m_evicted) {
        fail(Problem::system, "stopped by the scheduler before the job's files had arrived");
      }
      if (Clock::now() > deadline) {
        fail(Problem::system,
             "{} has not become visible on {} within {}; set the site's work_dir to a folder that "
             "the GPU nodes share, or raise its file_delay",
             m_folder.path(), host_name(), format_duration(m_file_delay));
      }
      co_await m_changed.wait(Clock::now() + k_late_file_poll);
    }
  }

  /// Only the newest inbox is followed. Older ones are read to their end first, since they may
  /// hold stdin that nobody has any longer.
  bool adopt_newer_inbox() {
    while (const auto inbox = m_folder.inbox_after(m_inbox)) {
      for (uint64_t offset = m_exchange->received(); m_inbox;) {
        const std::string orders = read_journal(*m_inbox, offset);
        if (orders.empty()) {
          break;
        }
        offset += for_each_frame(orders, [this](const Frame& order) { obey(order); });
      }
      m_inbox = inbox;
      m_exchange->follow(*inbox, 0);
      if (m_dialer) {
        std::exchange(m_dialer, nullptr)->stop();
      }
    }
    return m_inbox.has_value();
  }

  Task<> watch_inboxes() {
    while (true) {
      co_await sleep_for(m_exchange->is_direct() ? k_inbox_check_when_direct : k_inbox_check);
      adopt_newer_inbox();
    }
  }

  Task<> take_orders() {
    while (true) {
      const std::string orders = co_await m_exchange->receive();
      for_each_frame(orders, [this](const Frame& order) { obey(order); });
      trim_journal(*m_inbox, m_exchange->received());
      co_await yield();
    }
  }

  void obey(const Frame& order) {
    if (order.kind == FrameKind::dial) {
      if (auto dial = order.as<Dial>(); dial.port != 0) {
        m_dialer = std::make_shared<Dialer>(std::move(dial), m_folder.name(), m_exchange);
        spawn(m_dialer->run(), m_dialer);
      }
    } else if (m_job) {
      m_job->obey(order);
    } else if (order.kind == FrameKind::start_job) {
      m_job = std::make_shared<JobRun>(order.as<StartJob>(), m_folder, m_exchange, m_file_delay);
      m_changed.notify();
    }
  }

  Task<> deliver() {
    if (const auto dialer = m_dialer) {
      co_await dialer->settled(Clock::now() + k_dial_patience);
    }
    co_await m_exchange->synced();
    co_await m_exchange->mirrored(Clock::now() + k_mirror_patience);
    if (const auto failure = m_exchange->failure()) {
      throw Error(Problem::system, *failure);
    }
  }

  AllocationFolder m_folder;
  Duration m_file_delay;
  Deadline m_started = Clock::now();
  std::shared_ptr<Exchange> m_exchange = std::make_shared<Exchange>(m_folder.records());
  std::optional<Path> m_inbox;
  std::shared_ptr<Dialer> m_dialer;
  std::shared_ptr<JobRun> m_job;
  bool m_evicted = false;
  Event m_changed;
};

}  // namespace

Task<int> run_allocation(Path folder, Duration file_delay) {
  const auto runner = std::make_shared<Runner>(std::move(folder), file_delay);
  co_await runner->run();
  co_return 0;
}

}  // namespace gpurun

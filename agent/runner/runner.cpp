#include "agent/runner/runner.hpp"

#include <csignal>

#include "agent/runner/guard.hpp"
#include "agent/runner/job_run.hpp"
#include "agent/runner/order_desk.hpp"
#include "agent/runner/tunnel_ends.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

/// How long the allocation is kept just to deliver the last records sooner than the journal would.
constexpr Interval k_dial_patience = 500ms;
constexpr Interval k_mirror_patience = 2s;
constexpr Duration k_room_patience = 5s;

void unblock_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGTERM, k_guard_died, SIGCHLD}) {
    sigaddset(&signals, signal);
  }
  sigprocmask(SIG_UNBLOCK, &signals, nullptr);
}

std::optional<std::string> scheduler_id() {
  const auto slurm = own_variable("SLURM_JOB_ID");
  return slurm ? slurm : own_variable("JOB_ID");
}

class Runner {
 public:
  Runner(Path folder, Duration file_delay)
      : m_session{AllocationFolder(std::move(folder)), file_delay} {}

  Task<> run() {
    const SignalWatch eviction({SIGTERM, k_guard_died},
                               [this](int signal) { evict(signal == k_guard_died); });
    unblock_signals();

    Claim claim = Claim::no_folder;
    const std::function<bool()> try_to_claim = [&] {
      claim = m_session.folder.claim();
      return claim != Claim::no_folder;
    };
    co_await await_files(try_to_claim);
    if (claim == Claim::taken) {
      co_return;  // Withdrawn, requeued or submitted twice: the jobs are not ours to run.
    }
    m_session.exchange->send(make_frame(
        RunnerStarted{own_variable("SLURMD_NODENAME").value_or(host_name()), scheduler_id()}));
    RunnerEnded ended;
    try {
      co_await run_jobs();
    } catch (const std::exception& error) {
      ended.message = error.what();
    }
    m_is_leaving = true;
    m_session.exchange->send(make_frame(ended));
    co_await deliver();
  }

 private:
  Task<> run_jobs() {
    m_session.blobs.emplace(m_session.folder.site().blobs());
    const std::function<bool()> has_inbox = [this] { return m_desk->start(); };
    const std::function<bool()> has_job = [this] { return !m_names.empty(); };
    co_await await_files(has_inbox);
    // Only now: if the disk is full, the direct connection is the one way to say so.
    m_session.preload.emplace(m_session.folder.path());
    co_await await_files(has_job);

    m_idle_since = Clock::now();
    // Behind a gap in the journal, no further job could be heard of.
    while (!m_evicted && !m_session.exchange->has_gap()) {
      if (!m_waiting.empty()) {
        m_current = std::move(m_waiting.front());
        m_waiting.pop_front();
        co_await m_current->run();
        m_current.reset();
        m_idle_since = Clock::now();
        m_session.exchange->expect_frames(m_session.hold.value_or(HoldTerms()).idle);
        continue;
      }
      // The runner keeps the idle time itself, so the GPU is freed even if the laptop is gone.
      const HoldTerms terms = m_session.hold.value_or(HoldTerms());
      const Deadline end = std::min(m_idle_since + terms.idle, m_session.started + terms.time);
      if (Clock::now() >= end) {
        break;
      }
      co_await m_changed.wait(end);
    }
  }

  void put_off_idle_time() {
    if (!m_is_leaving) {
      m_idle_since = Clock::now();
      m_session.exchange->send(make_frame(HoldUsed()));
    }
  }

  void evict(bool by_force) {
    m_evicted = true;
    m_changed.notify();
    if (m_current) {
      m_current->evict(by_force);
    }
  }

  Task<> await_files(const std::function<bool()>& have_arrived) {
    const Deadline deadline = Clock::now() + m_session.file_delay;
    while (m_evicted || !have_arrived()) {
      if (m_evicted) {
        fail(Problem::system, "stopped by the scheduler before the job's files had arrived");
      }
      if (Clock::now() > deadline) {
        fail(Problem::system,
             "{} has not become visible on {} within {}; set the site's work_dir to a folder that "
             "the GPU nodes share, or raise its file_delay",
             m_session.folder.path(), host_name(), format_duration(m_session.file_delay));
      }
      co_await m_changed.wait(Clock::now() + k_late_file_poll);
    }
  }

  void obey(const Frame& order) {
    if (order.kind == FrameKind::blob_piece || order.kind == FrameKind::blob_batch) {
      take_blobs(order);
    } else if (order.kind == FrameKind::hold_terms) {
      m_session.hold = order.as<HoldTerms>();
      m_session.environments.gpus().set_count(m_session.hold->gpus);
    } else if (order.kind == FrameKind::start_job) {
      take_job(order.as<StartJob>());
    } else if (order.kind == FrameKind::dial_tunnel) {
      spawn(m_tunnels.serve(order.as<DialTunnel>()));
    } else {
      pass_on(order);
    }
    m_changed.notify();
  }

  void take_blobs(const Frame& frame) {
    try {
      m_session.blobs->take(frame);
    } catch (const Error& error) {
      m_transfer_failure = error.what();
    }
  }

  void take_job(StartJob order) {
    std::string failure = std::exchange(m_transfer_failure, {});
    // Only one runner ever has this allocation, so its memory keeps a job from running twice here.
    if (m_names.insert(order.job).second) {
      m_waiting.push_back(
          std::make_unique<JobRun>(std::move(order), m_session, std::move(failure)));
    }
  }

  void pass_on(const Frame& order) {
    const std::string name = order.as<AboutJob>().job;
    if (m_current && m_current->name() == name) {
      m_current->obey(order);
    } else if (const auto job = std::ranges::find(m_waiting, name, &JobRun::name);
               job != m_waiting.end()) {
      (*job)->obey(order);
      if ((*job)->is_stopped()) {
        (*job)->report_end();
        m_waiting.erase(job);
      }
    }
  }

  Task<> deliver() {
    const std::function<void()> tidy = [this] {
      if (m_session.spare) {
        m_session.spare->tidy();
      }
    };
    co_await offload(tidy);
    co_await m_desk->dialled(Clock::now() + k_dial_patience);
    co_await m_session.exchange->synced();
    co_await m_session.exchange->mirrored(Clock::now() + k_mirror_patience);
    // A gateway that was told directly may yet die before it has stored that.
    const Deadline deadline =
        Clock::now() + (m_session.exchange->is_direct() ? k_room_patience : m_session.file_delay);
    while (m_session.exchange->failure() && !m_session.exchange->has_gap() && !m_evicted &&
           Clock::now() < deadline) {
      co_await sleep_for(k_late_file_poll);  // Some room may be made for the last records.
      co_await m_session.exchange->synced();
    }
    if (const auto failure = m_session.exchange->failure()) {
      throw Error(Problem::system, *failure);
    }
  }

  Session m_session;
  std::shared_ptr<OrderDesk> m_desk = std::make_shared<OrderDesk>(
      m_session.folder, m_session.exchange, std::bind_front(&Runner::obey, this));
  std::set<std::string> m_names;
  std::deque<std::unique_ptr<JobRun>> m_waiting;
  std::unique_ptr<JobRun> m_current;
  std::string m_transfer_failure;
  TunnelEnds m_tunnels{m_session, [this] { put_off_idle_time(); }};
  Deadline m_idle_since;
  bool m_evicted = false;
  bool m_is_leaving = false;
  Event m_changed;
};

}  // namespace

Task<int> run_allocation(Path folder, Duration file_delay) {
  // Orders may still come in while the process ends.
  static auto* const runner = new Runner(std::move(folder), file_delay);
  co_await runner->run();
  co_return 0;
}

}  // namespace gpurun

// An allocation from the queue to its end. The runner's records are the truth; the scheduler is
// believed only where they are silent, and never on one empty answer.
#include "common/fit/lists.hpp"
#include "server/jobs/allocation.hpp"
#include "server/sites/discovery.hpp"

namespace gpurun {
namespace {

/// Output is made durable, and the site's copy trimmed, after this much of it or this long.
constexpr uint64_t k_checkpoint_bytes = 64 * k_mib;
constexpr Interval k_checkpoint_interval = 5s;
constexpr int k_absences_until_gone = 3;
/// For the runner to obey a stop, before the scheduler is asked to end it.
constexpr Interval k_stop_patience = 8s;
/// A node may take minutes to clean up after a job; that it has begun to is confirmation enough.
constexpr Interval k_ending_patience = 10s;
constexpr Interval k_longest_release_pause = 30s;

bool is_gone(const QueueView& view) {
  return view.absences >= k_absences_until_gone ||
         (view.absences == 0 && view.entry && view.entry->state == QueueState::ended);
}

}  // namespace

void Allocation::take_record(const Frame& record) {
  if (record.kind == FrameKind::output) {
    m_job->append_output(record.as<Output>().stream, record.body);
  } else if (record.kind == FrameKind::input_taken) {
    m_job->input_taken(record.as<InputTaken>().offset);
  } else if (record.kind == FrameKind::runner_started) {
    const auto started = record.as<RunnerStarted>();
    m_job->show([&](Job& job) {
      job.node = printable(started.node);
      job.scheduler_id = m_site->has_scheduler() ? started.scheduler_id : job.scheduler_id;
      job.reason = "starting on " + *job.node;
    });
  } else if (record.kind == FrameKind::job_started) {
    const auto started = record.as<JobStarted>();
    m_job->update([&](Job& job) {
      job.state = JobState::running;
      job.reason.clear();
      job.queued_at = job.queued_at.value_or(wall_clock());
      job.started_at = started.at;
      job.modules = started.modules;
      job.visible_gpus = started.visible_gpus;
      job.gpu_model = started.gpu_model;
      job.toolkit = started.toolkit;
      job.shipped = started.shipped;
      for (const auto& note : started.notes) {
        add_new(job.notes, {printable(note)});
      }
    });
  } else if (record.kind == FrameKind::node_learnt) {
    m_hooks.node_learnt(m_detail, record.as<NodeLearnt>().node);
  } else if (record.kind == FrameKind::job_ended) {
    m_ended = record.as<JobEnded>();
  } else if (record.kind == FrameKind::runner_failed) {
    m_ended = {.at = wall_clock(),
               .cause = m_job->control().stop_signal ? EndCause::stopped : EndCause::error,
               .message = record.as<RunnerFailed>().message};
  }
  m_journal_offset += record.size();
  m_runner_has_claim = true;
  m_last_record = Clock::now();
  m_job->changed().notify();
}

bool Allocation::is_due(Deadline deadline) {
  if (Clock::now() >= deadline) {
    return true;
  }
  m_wake_by = std::min(m_wake_by, deadline);
  return false;
}

Task<> Allocation::follow() {
  while (!m_ended && !m_outcome) {
    const uint64_t seen = m_job->changed().count();
    m_link->throw_if_closed();
    m_wake_by = k_never;
    if (const std::string orders = m_orders->take_new(*m_job); !orders.empty()) {
      m_link->tell(PostOrders{m_record.folder}, orders);
    }
    co_await act_on_stop();
    co_await act_on_queue();
    co_await checkpoint_if_due();
    if (!m_ended && !m_outcome) {
      co_await m_job->changed().wait_past(seen, m_wake_by);
    }
  }
}

Task<> Allocation::checkpoint_if_due() {
  const uint64_t unsaved = m_journal_offset - m_record.journal_offset;
  // Never past the last record: after a restart, that has to be read again.
  if (m_ended || unsaved == 0 ||
      (unsaved < k_checkpoint_bytes && !is_due(m_last_checkpoint + k_checkpoint_interval))) {
    co_return;
  }
  AllocationRecord reached = m_record;
  reached.journal_offset = m_journal_offset;
  reached.output_bytes = m_job->output().size();
  co_await m_job->sync_output();
  m_store.save(reached);
  m_record = reached;
  m_last_checkpoint = Clock::now();
  m_link->tell(TrimJournal{m_record.folder, m_record.journal_offset});
}

Task<ClaimResult> Allocation::claim() {
  const ClaimAllocation request{m_record.folder};
  const ClaimResult result = co_await m_link->call(request);
  m_runner_has_claim = m_runner_has_claim || !result.won;
  co_return result;
}

Task<> Allocation::act_on_stop() {
  const std::optional<int> signal = m_job->control().stop_signal;
  if (!signal) {
    co_return;
  }
  m_stop_since = m_stop_since.value_or(Clock::now());
  if (!m_runner_has_claim) {
    const ClaimResult result = co_await claim();
    if (result.won) {
      m_outcome = withdrawn(*signal);
      co_return;
    }
  }
  if (!m_cancel_sent && is_due(*m_stop_since + k_stop_patience)) {
    co_await cancel_in_scheduler();
    m_site->queue().expect_change();
  }
}

Task<> Allocation::act_on_queue() {
  if (m_outcome) {
    co_return;
  }
  const QueueView view = m_site->queue().view(m_record.name);
  const QueueState listed =
      view.entry && view.absences == 0 ? view.entry->state : QueueState::running;
  if (listed != QueueState::stuck && !is_gone(view)) {
    m_gone_since.reset();
    if (view.absences > 0 || listed == QueueState::ending) {
      m_site->queue().expect_change();
    }
    if (listed == QueueState::waiting && !m_runner_has_claim &&
        view.entry->reason != m_job->status().reason) {
      m_job->show([&](Job& job) { job.reason = printable(view.entry->reason); });
    }
    co_return;
  }

  // Its last records may be late. They are waited for, for as long as others keep coming.
  m_gone_since = m_gone_since.value_or(Clock::now());
  const bool overdue = is_due(std::max(*m_gone_since, m_last_record) + m_site->file_delay());
  if (m_runner_has_claim && !overdue) {
    co_return;
  }
  const ClaimResult result = co_await claim();
  if (result.won || overdue) {
    QueueEntry entry = co_await inquire();
    if (entry.beyond_limits) {
      const std::string comparison = co_await compare_with_site(*m_site, m_detail.resources);
      entry.reason += ". " + comparison;
    }
    m_outcome = result.won ? never_started(entry, result.log, m_site->welcome().root)
                           : vanished(entry, result.log, m_job->control());
  }
}

Task<QueueEntry> Allocation::inquire() {
  const QueueView view = m_site->queue().view(m_record.name);
  const bool listed = view.entry && view.absences == 0;
  QueueEntry entry;
  if (listed) {
    entry = *view.entry;
  } else {
    entry.id = m_job->status().scheduler_id.value_or("");
    entry.state = QueueState::ended;
  }
  const auto scheduler = m_site->scheduler();
  const Strings command = scheduler->inquiry_command(entry.id, listed);
  if (!command.empty() && parse_integer(entry.id)) {
    const CommandResult result = co_await m_link->execute(command);
    scheduler->read_inquiry(result.out, entry);
  }
  co_return entry;
}

Task<> Allocation::conclude() {
  m_link->unsubscribe(m_record.folder);
  const JobControl control = m_job->control();
  Outcome outcome =
      m_ended ? outcome_of(*m_ended, control, m_detail.resources.time.value()) : *m_outcome;
  const bool was_evicted = m_ended && m_ended->cause == EndCause::scheduler && !control.stop_signal;
  // A runner that has said goodbye ends its allocation by itself. Anything else is made sure of.
  const bool may_linger =
      m_record.submit_attempts > 1 || (m_record.submit_attempts == 1 && !m_clearly_refused &&
                                       (!m_ended || control.stop_signal || was_evicted));
  if (may_linger) {
    co_await release();
  }
  if (was_evicted) {
    const QueueEntry entry = co_await inquire();
    outcome = evicted(outcome, entry);
  }
  if (m_ended && m_ended->cause == EndCause::unfit && !control.stop_signal &&
      m_hooks.try_elsewhere(m_record, *m_ended)) {
    m_job = nullptr;
    co_return;
  }
  co_await m_job->sync_output();
  if (m_ended) {
    if (m_ended->output_bytes != m_job->output().size()) {
      outcome = {JobState::lost, "some of its output is missing from the journal"};
    }
    m_job->show([this](Job& job) { job.folder = m_ended->folder; });
  }
  m_job->finish(outcome, m_ended ? m_ended->at : wall_clock());
}

Task<> Allocation::cancel_in_scheduler() {
  const Strings command = m_site->scheduler()->cancel_command(m_record.name);
  co_await m_link->execute(command);
  m_cancel_sent = true;
}

Task<> Allocation::release() {
  watch_queue();
  const Deadline began = Clock::now();
  for (Interval pause = 0ms;;
       pause = std::clamp<Interval>(2 * pause, 100ms, k_longest_release_pause)) {
    // An evicted job is left alone at first, or our cancel would hide the scheduler's own reason.
    const bool evicted_just_now = m_ended && m_ended->cause == EndCause::scheduler && pause < 2s;
    if ((pause == 0ms || pause >= 2s) && !evicted_just_now) {
      co_await cancel_in_scheduler();
    }
    const bool answered = co_await m_site->queue().refresh(pause);
    m_link->throw_if_closed();
    const QueueView view = m_site->queue().view(m_record.name);
    const QueueState enough =
        Clock::now() - began > k_ending_patience ? QueueState::ending : QueueState::ended;
    if (answered && (view.absences > 0 || (view.entry && view.entry->state >= enough))) {
      co_return;
    }
    m_job->show([](Job& job) { job.reason = "waiting for the scheduler to confirm its end"; });
  }
}

}  // namespace gpurun

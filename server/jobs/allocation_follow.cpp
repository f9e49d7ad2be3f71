// An allocation from the queue to its end. The runner's records are the truth; the scheduler is
// believed only where they are silent, and never on one empty answer.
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

Task<LimitChecks::Verdict> ask_for_limits(std::shared_ptr<Link> link,
                                          std::unique_ptr<Scheduler> scheduler, std::string id) {
  Strings outputs;
  for (const Strings& command : scheduler->limit_commands(id)) {
    const CommandResult result = co_await link->execute(command);
    if (result.status != 0) {
      co_return std::nullopt;
    }
    outputs.push_back(result.out);
  }
  co_return scheduler->read_limits(outputs);
}

}  // namespace

bool Allocation::is_due(Deadline deadline) {
  if (Clock::now() >= deadline) {
    return true;
  }
  m_wake_by = std::min(m_wake_by, deadline);
  return false;
}

Task<> Allocation::follow() {
  while (!is_over()) {
    const uint64_t seen = m_changed.count();
    m_link->throw_if_closed();
    m_wake_by = k_never;
    std::ranges::for_each(m_jobs, std::bind_front(&Allocation::serve, this));
    if (m_record.hold) {
      // A release must not overtake a job that was accepted before it.
      const bool all_posted = std::ranges::all_of(
          m_jobs, [](const AssignmentPtr& job) { return job->orders || job->is_over(); });
      if (m_terms_posted != m_record.hold->terms && (all_posted || !m_record.hold->is_released())) {
        m_terms_posted = m_record.hold->terms;
        m_link->tell(PostOrders{m_record.folder}, make_frame(*m_terms_posted));
      }
      co_await settle_those_over();
    }
    co_await act_on_stops();
    co_await act_on_queue();
    co_await act_on_limits();
    co_await checkpoint_if_due();
    if (!is_over()) {
      co_await m_changed.wait_past(seen, m_wake_by);
    }
  }
}

Task<> Allocation::checkpoint_if_due() {
  const uint64_t unsaved = m_journal_offset - m_record.journal_offset;
  // Never past the end of a job that is not settled: after a restart, that has to be read again.
  if (is_over() || std::ranges::any_of(m_jobs, &Assignment::is_over) || unsaved == 0 ||
      (unsaved < k_checkpoint_bytes && !is_due(m_last_checkpoint + k_checkpoint_interval))) {
    co_return;
  }
  const uint64_t offset = m_journal_offset;
  const std::string name = m_output_job;
  const auto printing = std::ranges::find_if(
      m_jobs, [&](const AssignmentPtr& job) { return job->record.name == name; });
  uint64_t output_bytes = 0;
  if (printing != m_jobs.end()) {
    const auto job = (*printing)->job;
    output_bytes = job->output().size();
    co_await job->sync_output();
  }
  const std::vector<AssignmentPtr> measured(m_jobs.begin(), m_jobs.end());
  for (const AssignmentPtr& assignment : measured) {
    co_await assignment->job->measurements().sync();
  }
  // Unless something is to be trimmed, a power cut costs only reading the journal again.
  const bool trims = offset / k_segment_size > m_record.journal_offset / k_segment_size;
  m_record.journal_offset = offset;
  m_record.output_job = name;
  m_record.output_bytes = output_bytes;
  m_store.together([this] { m_store.save(m_record); },
                   trims ? Durability::synced : Durability::cached);
  m_last_checkpoint = Clock::now();
  if (trims || !m_settled.empty()) {
    m_link->tell(TrimJournal{m_record.folder, offset, std::exchange(m_settled, {})});
  }
}

Task<ClaimResult> Allocation::claim() {
  const ClaimAllocation request{m_record.folder};
  const ClaimResult result = co_await m_link->call(request);
  m_runner_has_claim = m_runner_has_claim || !result.won;
  co_return result;
}

Task<> Allocation::act_on_stops() {
  if (is_over()) {
    co_return;
  }
  if (!m_runner_has_claim && m_jobs.front()->stop_signal()) {
    const ClaimResult result = co_await claim();
    if (result.won) {
      end_unclaimed(withdrawn(*m_jobs.front()->stop_signal()));
      co_return;
    }
  }
  // Cancelling a hold ends other jobs too, so an order that is merely late is waited for.
  const Interval patience = k_stop_patience + (m_record.hold ? m_site->file_delay() : 0s);
  bool overdue = false;
  for (const auto& assignment : m_jobs) {
    if (assignment->stop_signal() && assignment->orders && !assignment->is_over()) {
      assignment->stop_since = assignment->stop_since.value_or(Clock::now());
      overdue = is_due(*assignment->stop_since + patience) || overdue;
    }
  }
  if (m_jobs.empty() && m_record.hold->is_released()) {
    // Nothing is running, so the runner is given only a moment to leave by itself.
    m_released_since = m_released_since.value_or(Clock::now());
    overdue = is_due(*m_released_since + 1s);
  }
  if (overdue && !m_cancel_sent) {
    co_await cancel_in_scheduler();
    m_site->queue().expect_change();
  }
}

Task<> Allocation::act_on_queue() {
  if (is_over()) {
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
        printable(view.entry->reason) != m_jobs.front()->job->status().reason) {
      m_jobs.front()->job->show([&](Job& job) { job.reason = printable(view.entry->reason); });
    }
    co_return;
  }

  // Its last records may be late. They are waited for, for as long as others keep coming.
  m_gone_since = m_gone_since.value_or(Clock::now());
  const bool overdue =
      m_jobs.empty() || is_due(std::max(*m_gone_since, m_last_record) + m_site->file_delay());
  if (m_runner_has_claim && !overdue) {
    co_return;
  }
  const ClaimResult result = co_await claim();
  if (result.won || overdue) {
    QueueEntry entry = co_await inquire();
    if (entry.beyond_limits) {
      const std::string comparison = co_await compare_with_site(*m_site, m_record.resources);
      entry.reason += ". " + comparison;
    }
    if (result.won) {
      end_unclaimed(never_started(entry, result.log, m_site->welcome().root));
    } else {
      m_silent_end = [entry, log = result.log](const Assignment& assignment) {
        return vanished(entry, log, assignment.job->control());
      };
    }
  }
}

Task<> Allocation::act_on_limits() {
  const auto entry = m_site->queue().view(m_record.name).entry;
  if (is_over() || !entry || !entry->at_shared_limit || !parse_integer(entry->id)) {
    co_return;
  }
  const std::string request =
      replace_all(shell_line(m_record.submission.command), m_record.name, "");
  const auto ask = [&] { return ask_for_limits(m_link, m_site->scheduler(), entry->id); };
  if (const auto reason = m_site->limits().verdict(request, ask, m_changed)) {
    const ClaimResult result = co_await claim();
    if (result.won) {
      end_unclaimed({JobState::failed, *reason + "; lower --gpus, --cpus or --mem"});
    }
  }
}

Task<QueueEntry> Allocation::inquire() {
  const QueueView view = m_site->queue().view(m_record.name);
  const bool listed = view.entry && view.absences == 0;
  QueueEntry entry;
  if (listed) {
    entry = *view.entry;
  } else {
    entry.id = m_record.scheduler_id.value_or("");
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

Task<> Allocation::take_back_waiting_jobs() {
  if (m_runner_ended || m_never_claimed) {
    co_return;
  }
  for (const auto& assignment : m_jobs) {
    if (assignment->record.is_founder || !assignment->may_be_posted || assignment->is_over() ||
        assignment->job->state() == JobState::running) {
      continue;
    }
    const ClaimAllocation request{m_record.folder, assignment->record.name};
    try {
      const ClaimResult result = co_await m_link->call(request);
      assignment->may_be_posted = !result.won;
    } catch (const Error&) {
      m_link->throw_if_closed();  // Or else the disk is full, and the doubt stays.
    }
  }
}

void Allocation::decide_the_rest() {
  for (const auto& assignment : m_jobs) {
    if (assignment->is_over()) {
      continue;
    }
    const bool may_have_run = assignment->may_be_posted && !m_runner_ended && !m_never_claimed;
    if (may_have_run || (assignment->record.is_founder && !m_runner_ended)) {
      assignment->outcome = m_silent_end(*assignment);
    } else if (assignment->stop_signal()) {
      assignment->outcome = withdrawn(*assignment->stop_signal());
    } else if (assignment->record.is_founder) {
      assignment->outcome = {JobState::failed, m_runner_ended->message.empty()
                                                   ? "stopped by the scheduler before it started"
                                                   : m_runner_ended->message};
    } else {
      assignment->ended = {.at = wall_clock(),
                           .cause = EndCause::out_of_time,
                           .message = formatted("hold {} has ended", m_record.hold->id)};
    }
  }
}

Task<> Allocation::conclude() {
  m_link->unsubscribe(m_record.folder);
  const bool said_goodbye =
      m_runner_ended || (!m_record.hold && !m_jobs.empty() && m_jobs.front()->ended);
  co_await take_back_waiting_jobs();
  decide_the_rest();
  const bool was_evicted = std::ranges::any_of(m_jobs, &Assignment::was_evicted);
  const bool was_stopped = std::ranges::any_of(
      m_jobs, [](const AssignmentPtr& job) { return job->stop_signal().has_value(); });
  // A runner that has said goodbye ends its allocation by itself. Anything else is made sure of.
  const bool needs_confirming = !said_goodbye || was_stopped || was_evicted || m_record.hold;
  if (m_record.submit_attempts > 1 ||
      (m_record.submit_attempts == 1 && !m_clearly_refused && needs_confirming)) {
    co_await release(said_goodbye && m_record.submit_attempts == 1);
  }
  co_await settle_those_over();
  while (!m_jobs.empty()) {
    const QueueEntry entry = co_await inquire();
    co_await settle(m_jobs.front(), entry);
  }
}

Task<> Allocation::cancel_in_scheduler() {
  const Strings command = m_site->scheduler()->cancel_command(m_record.name);
  co_await m_link->execute(command);
  m_cancel_sent = true;
}

Task<> Allocation::release(bool leaves_by_itself) {
  watch_queue();
  const Deadline began = Clock::now();
  for (Interval pause = 0ms;;
       pause = std::clamp<Interval>(2 * pause, 100ms, k_longest_release_pause)) {
    // One that is leaving is left alone at first, or our cancel would hide the scheduler's reason.
    if (pause >= 2s || (pause == 0ms && !leaves_by_itself)) {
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
    show_all([](Job& job) { job.reason = "waiting for the scheduler to confirm its end"; });
  }
}

}  // namespace gpurun

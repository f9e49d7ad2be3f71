// An allocation's way into the scheduler's queue.
#include "server/jobs/allocation.hpp"
#include "server/log.hpp"
#include "server/sites/discovery.hpp"

namespace gpurun {
namespace {

/// Trying again is safe: of all scheduler jobs for one folder, only one can claim it.
constexpr int k_max_attempts = 3;
/// A busy scheduler may accept a job well after its client has given up.
constexpr std::array k_look_up_delays = {Interval(0s), Interval(1s), Interval(3s)};

std::optional<std::string> id_of(const std::optional<QueueEntry>& entry) {
  return entry ? std::optional(entry->id) : std::nullopt;
}

}  // namespace

Task<> Allocation::submit(std::shared_ptr<Link::Call> opening) {
  const AssignmentPtr founder = m_jobs.front();
  SubmitAnswer answer{.doubtful = m_record.submit_attempts > 0,
                      .message = "the link broke each time"};
  for (bool distrust = false;;) {
    if (answer.doubtful) {
      co_await m_link->await_reply(opening);
      const bool found = co_await turns_up_in_queue();
      if (found) {
        mark_submitted(id_of(m_site->queue().view(m_record.name).entry));
        co_return;
      }
    }
    if (founder->stop_signal()) {
      co_await m_link->await_reply(opening);
      co_return;
    }
    if (m_record.submit_attempts >= k_max_attempts) {
      break;
    }
    const bool launches = !m_record.launch_command.empty();
    try {
      answer = co_await submit_once(opening, distrust);
    } catch (const Error& error) {
      if (error.problem() != Problem::missing_blobs || std::exchange(distrust, true)) {
        throw;
      }
      answer = {};
      continue;
    }
    if (answer.accepted) {
      m_record.submit_attempts += answer.is_array ? 1 : 0;  // So the spare ones are cancelled too.
      mark_submitted(answer.id);
      co_return;
    }
    if (answer.doubtful) {
      log::warning("{}: the submission is in doubt: {}", m_record.name, answer.message);
    } else if (!launches && !founder->stop_signal()) {
      m_clearly_refused = m_record.submit_attempts == 1;
      break;
    }
  }
  co_await refuse(answer.message);
}

Task<SubmitAnswer> Allocation::submit_once(std::shared_ptr<Link::Call> opening, bool distrust) {
  Assignment& founder = *m_jobs.front();
  m_site->queue().forget(m_record.name);  // That it was absent before says nothing about this try.
  Upload upload = upload_for(founder);
  const bool sent = co_await upload.send(Upload::Route::relay, distrust);
  if (!sent) {
    co_return SubmitAnswer();
  }
  post_order(founder, "", false);

  SubmitAllocation request{m_record.folder, upload.blobs(), m_record.submission,
                           !m_record.launch_command.empty()};
  if (request.launch) {
    request.submission.command = std::exchange(m_record.launch_command, {});
  }
  // Also after a launcher has failed: it may have been granted an allocation and never heard so.
  m_record.launched = m_record.launched || request.launch;
  ++m_record.submit_attempts;
  m_store.save(m_record);
  auto submitted = m_link->call(request);
  upload.remember();
  CommandResult result;
  try {
    co_await m_link->await_reply(opening);
    co_await upload.acknowledged();
    result = co_await std::move(submitted);
  } catch (const Error& error) {
    if (error.problem() == Problem::missing_blobs) {
      --m_record.submit_attempts;
      m_record.launch_command = request.launch ? request.submission.command : Strings();
    }
    throw;
  }
  if (!request.launch) {
    co_return m_site->scheduler()->read_submission(result);
  }
  if (result.status != 0) {
    --m_record.submit_attempts;
    founder.job->update([&](Job& job) {
      job.notes.push_back(printable(formatted(
          "it cannot start at once ({}), so it goes to the queue", last_lines(result.err, 1))));
    });
  }
  SubmitAnswer answer{.accepted = result.status == 0};
  co_return answer;
}

Task<bool> Allocation::turns_up_in_queue() {
  watch_queue();
  for (const Interval delay : k_look_up_delays) {
    co_await sleep_for(delay);
    co_await m_site->queue().refresh(0s);
    m_link->throw_if_closed();
    // A launcher that was turned down stays listed, as ended, under the same name.
    const auto entry = m_site->queue().view(m_record.name).entry;
    if (m_runner_has_claim ||
        (entry && (!m_record.launched || entry->state != QueueState::ended))) {
      co_return true;
    }
  }
  co_return false;
}

Task<> Allocation::refuse(std::string reason) {
  const ClaimResult result = co_await claim();
  if (!result.won) {
    mark_submitted(std::nullopt);  // Whatever the scheduler said, the job has started.
    co_return;
  }
  const std::string comparison = co_await compare_with_site(*m_site, m_record.resources);
  end_unclaimed({JobState::failed,
                 formatted("{} refused the job: {}. {}", m_site->name(), reason, comparison)});
}

void Allocation::mark_submitted(const std::optional<std::string>& scheduler_id) {
  m_record.submitted = true;
  m_record.scheduler_id = m_record.scheduler_id ? m_record.scheduler_id : scheduler_id;
  m_store.together([this] {
    m_jobs.front()->job->update([this](Job& job) {
      job.scheduler_id = m_record.scheduler_id;
      mark_queued(job);
    });
    m_store.save(m_record);
  });
}

}  // namespace gpurun

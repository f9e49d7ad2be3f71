// An allocation's way into the scheduler's queue.
#include "server/jobs/allocation.hpp"
#include "server/jobs/upload.hpp"
#include "server/log.hpp"
#include "server/sites/discovery.hpp"

namespace gpurun {
namespace {

/// Trying again is safe: of all scheduler jobs for one folder, only one can claim it.
constexpr int k_max_attempts = 3;
/// A busy scheduler may accept a job well after its client has given up.
constexpr std::array k_look_up_delays = {Interval(0s), Interval(1s), Interval(3s)};

}  // namespace

Task<> Allocation::submit(std::vector<Blob> missing) {
  std::string failure = "the link broke each time";
  bool in_doubt = m_record.submit_attempts > 0;
  while (!m_job->control().stop_signal || in_doubt) {
    if (in_doubt) {
      const bool found = co_await turns_up_in_queue();
      if (found) {
        const auto entry = m_site->queue().view(m_record.name).entry;
        mark_submitted(entry ? std::optional(entry->id) : std::nullopt);
        co_return;
      }
      in_doubt = false;
      continue;
    }
    if (m_record.submit_attempts >= k_max_attempts) {
      co_await refuse(failure);
      co_return;
    }
    const SubmitAnswer answer = co_await submit_once(std::move(missing));
    if (answer.id) {
      mark_submitted(answer.id);
      co_return;
    }
    if (!answer.doubtful && !m_job->control().stop_signal) {
      m_clearly_refused = m_record.submit_attempts == 1;
      co_await refuse(answer.message);
      co_return;
    }
    log::warning("job {}: the submission is in doubt: {}", m_record.job_id, answer.message);
    failure = answer.message;
    in_doubt = answer.doubtful;
    missing = co_await open();
  }
}

Task<SubmitAnswer> Allocation::submit_once(std::vector<Blob> missing) {
  m_site->queue().forget(m_record.name);  // That it was absent before says nothing about this try.
  Upload upload(*m_link, m_blobs, [this](Progress progress) {
    m_job->show([&](Job& job) { job.upload = progress; });
    return !m_job->control().stop_signal;
  });
  SubmitAnswer answer;
  const bool sent = co_await upload.send(std::move(missing));
  if (!sent) {
    co_return answer;
  }
  ++m_record.submit_attempts;
  m_store.save(m_record);
  const SubmitAllocation request{m_record.folder, blobs(), m_detail.submission};
  auto submitted = m_link->call(request);
  try {
    co_await upload.acknowledged();
    const CommandResult result = co_await std::move(submitted);
    answer = m_site->scheduler()->read_submission(result);
  } catch (const Error& error) {
    if (error.problem() != Problem::missing_blobs) {
      throw;
    }
    answer.doubtful = true;  // Another job was to send it, and gave up. The next try sends it.
    answer.message = error.what();
  }
  co_return answer;
}

Task<bool> Allocation::turns_up_in_queue() {
  watch_queue();
  for (const Interval delay : k_look_up_delays) {
    co_await sleep_for(delay);
    co_await m_site->queue().refresh(0s);
    m_link->throw_if_closed();
    if (m_runner_has_claim || m_site->queue().view(m_record.name).entry) {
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
  const std::string comparison = co_await compare_with_site(*m_site, m_detail.resources);
  m_outcome = {JobState::failed,
               formatted("{} refused the job: {}. {}", m_site->name(), reason, comparison)};
}

void Allocation::mark_submitted(const std::optional<std::string>& scheduler_id) {
  m_record.submitted = true;
  m_job->update([&](Job& job) {
    job.scheduler_id = job.scheduler_id ? job.scheduler_id : scheduler_id;
    job.queued_at = job.queued_at.value_or(wall_clock());
    job.state = std::max(job.state, JobState::queued);
  });
  m_store.save(m_record);
}

}  // namespace gpurun

#include "client/job_narrator.hpp"

#include "client/console.hpp"
#include "common/fit/lists.hpp"

namespace gpurun {
namespace {

/// A link that is back within this time is not worth a word.
constexpr Interval k_link_grace = 3s;

std::string time_limit(const Resources& resources) {
  return "time limit " + format_duration(resources.time.value_or(0s));
}

std::string where_it_runs(const Job& job) {
  Strings facts;
  if (job.visible_gpus && !job.visible_gpus->empty()) {
    facts.push_back(
        formatted("GPU {}{}", *job.visible_gpus, job.gpu_model ? ": " + *job.gpu_model : ""));
  }
  append(facts, job.modules);
  add_new(facts, job.toolkit ? Strings{*job.toolkit} : Strings());
  if (!job.shipped.empty()) {
    facts.push_back("with your " + join(job.shipped, " "));
  }
  if (job.hold) {
    facts.push_back("hold " + *job.hold);
  }
  facts.push_back(time_limit(job.resources));
  return formatted("job {} running on {} at {} ({})", job.id, job.node.value_or("a node"), job.site,
                   join(facts, ", "));
}

}  // namespace

std::string describe(Progress progress) {
  return formatted("{} of {} ({}%)", format_size(progress.done), format_size(progress.total),
                   100 * progress.done / std::max<uint64_t>(progress.total, 1));
}

void JobNarrator::update(const Job& job) {
  m_job = job;
  for (const auto& note : job.notes) {
    if (m_told.insert(note).second) {
      console().say(note);
    }
  }
  if (job.started_at && std::exchange(m_announce_start, false)) {
    console().say(where_it_runs(job));
  }
  if (!job.link_problem) {
    m_link_grace.reset();
  } else if (!m_link_grace || m_link_grace->has_rung()) {
    m_link_grace.emplace(k_link_grace, [this] { tell_link_problem(); });
  }
  tell_waiting();
}

void JobNarrator::tell_waiting() {
  m_tick.reset();
  if (m_job.state > JobState::queued) {
    console().clear_status();
    return;
  }
  const std::string queued =
      formatted("job {} queued at {} ({})", m_job.id, m_job.site, time_limit(m_job.resources));
  if (!console().has_status_line()) {
    if (!m_job.reason.empty() && !m_job.reason.starts_with("starting on") &&
        m_told.insert(m_job.reason).second) {
      console().say(queued + ": " + m_job.reason);
    }
  } else if (m_job.state == JobState::queued) {
    const auto waited = std::chrono::floor<Duration>(Clock::now() - m_began);
    console().set_status(formatted("{} {}{}{}", queued, format_duration(waited),
                                   m_job.reason.empty() ? "" : ": ", m_job.reason));
    m_tick.emplace(1s, [this] { tell_waiting(); });
  } else if (m_job.upload && m_job.upload->done < m_job.upload->total) {
    console().set_status(formatted("uploading to {}: {}", m_job.site, describe(*m_job.upload)));
  } else {
    console().set_status(formatted("submitting job {} to {}", m_job.id, m_job.site));
  }
}

void JobNarrator::tell_link_problem() {
  if (m_job.link_problem && m_told.insert(*m_job.link_problem).second) {
    console().say(
        formatted("job {} goes on, but is out of touch: {}", m_job.id, *m_job.link_problem));
  }
}

void tell_end(const Job& job) {
  const bool own_status =
      job.state == JobState::succeeded ||
      (job.state == JobState::failed && job.reason.starts_with("exited with status"));
  if (!job.queued_at && job.state == JobState::failed) {
    console().complain(job.reason);
  } else if (!own_status && !job.reason.empty()) {
    console().complain(job.state == JobState::lost
                           ? formatted("job {} is lost: {}", job.id, job.reason)
                           : formatted("job {}: {}", job.id, job.reason));
  }
}

}  // namespace gpurun

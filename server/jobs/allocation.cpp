#include "server/jobs/allocation.hpp"

#include <csignal>

#include "server/jobs/hold_choice.hpp"
#include "server/log.hpp"

namespace gpurun {
namespace {

constexpr Interval k_retry_after_error = 5s;
/// On NFS, a runner's open files keep its folder for a moment after it has said goodbye.
constexpr int k_removal_tries = 3;
/// A folder that is missing this soon was never made. Later, it may have been purged after its
/// job ran, and making it anew could run that job twice.
constexpr Duration k_making_window = 1h;

}  // namespace

Allocation::Allocation(AllocationRecord record, std::shared_ptr<Site> site, JobStore& store,
                       const BlobStore& blobs, const AllocationHooks& hooks)
    : m_record(std::move(record)),
      m_site(std::move(site)),
      m_store(store),
      m_blobs(blobs),
      m_hooks(hooks),
      m_journal_offset(m_record.journal_offset),
      m_output_job(m_record.output_job),
      m_runner_has_claim(m_record.node.has_value()) {}

void Allocation::add(std::shared_ptr<Assignment> assignment) {
  assignment->job->report_to(m_changed);
  assignment->job->show([this](Job& job) {
    job.link_problem = m_site->link_problem();
    job.hold = m_record.hold ? std::optional(m_record.hold->id) : std::nullopt;
    job.node = m_record.node;
    job.scheduler_id = m_record.scheduler_id;
  });
  if (const auto& hold = assignment->detail.spec.hold;
      !m_latest_job || !hold || !hold->placeholder) {
    m_latest_job = assignment->job;
  }
  m_jobs.push_back(std::move(assignment));
}

Task<> Allocation::run() {
  m_site->on_link_change(m_record.name, [this] { show_link_problem(); });
  const Finally leave([this] {
    m_site->on_link_change(m_record.name, {});
    m_site->queue().forget(m_record.name);
  });
  for (bool concluded = m_jobs.empty() && !(m_record.hold && m_record.node);;) {
    m_link = co_await m_site->await_link();
    try {
      if (!concluded) {
        co_await drive();
        concluded = true;
      }
      co_await clear_up();
      co_return;
    } catch (const std::exception& error) {
      log::warning("{}: {}", m_record.name, error.what());
      if (m_link->is_open()) {
        show_all([&](Job& job) { job.link_problem = printable(error.what()); });
      }
    }
    if (m_link->is_open()) {
      co_await sleep_for(k_retry_after_error);
    }
  }
}

bool Allocation::is_over() const {
  return m_runner_ended || m_silent_end ||
         (!m_record.hold && (m_jobs.empty() || m_jobs.front()->is_over()));
}

void Allocation::show_all(const std::function<void(Job&)>& change) {
  for (const auto& assignment : m_jobs) {
    assignment->job->show(change);
  }
  m_changed.notify();
}

void Allocation::show_link_problem() {
  show_all([this](Job& job) { job.link_problem = m_site->link_problem(); });
}

void Allocation::watch_queue() {
  m_site->queue().watch(m_record.name, [this] { m_changed.notify(); });
}

void Allocation::end_unclaimed(const Outcome& outcome) {
  m_never_claimed = true;
  m_silent_end = [outcome](const Assignment& /*founder*/) { return outcome; };
}

Task<> Allocation::drive() {
  show_link_problem();
  m_gone_since.reset();  // Silence while there was no link says nothing.
  std::optional<Error> failure;
  try {
    if (!is_over()) {
      const auto opening = open();
      auto step = m_record.submitted ? m_link->await_reply(opening) : submit(opening);
      co_await std::move(step);
    }
  } catch (const Error& error) {
    m_link->throw_if_closed();
    failure = error;
  }
  if (failure) {
    co_await give_up_unless_running(*failure);
  }
  if (!is_over()) {
    watch_queue();
    co_await follow();
  }
  co_await conclude();
}

std::shared_ptr<Link::Call> Allocation::open() {
  // The runner's journal keeps coming for as long as the link lasts, whatever happens here.
  m_link->subscribe(m_record.folder, [this](std::string_view records) {
    for_each_frame(records, [this](const Frame& record) {
      if (record.kind == FrameKind::hold_used && m_record.hold) {
        m_record.hold->used_at = wall_clock();
      }
      take_record(record);
    });
  });
  for (const auto& assignment : m_jobs) {
    assignment->orders.reset();
  }
  m_terms_posted = m_record.hold ? std::optional(m_record.hold->terms) : std::nullopt;
  const bool is_young = std::chrono::abs(wall_clock() - m_record.created_at) < k_making_window;
  return m_link->send(
      OpenAllocation{.folder = m_record.folder,
                     .create = m_record.submit_attempts == 0 || (!m_record.submitted && is_young),
                     .offset = m_journal_offset},
      m_terms_posted ? make_frame(*m_terms_posted) : "");
}

Task<> Allocation::give_up_unless_running(Error error) {
  if (error.problem() == Problem::not_found && m_record.submit_attempts > 0) {
    m_silent_end = [error](const Assignment& /*any*/) {
      return Outcome{JobState::lost, error.what()};
    };
    co_return;
  }
  if (m_record.submit_attempts > 0 && !m_record.submitted) {
    co_await claim();
  }
  if (m_record.submitted || m_runner_has_claim) {
    throw Error(error);
  }
  end_unclaimed({JobState::failed, error.what()});
}

Task<> Allocation::clear_up() {
  if (m_record.launched) {
    co_await release(true);  // After the job's end is told, since a dead launcher is rare.
  }
  m_site->queue().forget(m_record.name);
  m_link->unsubscribe(m_record.folder);
  const CloseAllocation request{m_record.folder};
  for (int tries = 1; tries <= k_removal_tries; ++tries) {
    try {
      co_await m_link->call(request);
      break;
    } catch (const Error& error) {
      m_link->throw_if_closed();
      log::warning("{}: {}", m_record.name, error.what());
    }
    co_await sleep_for(tries * 1s);
  }
  m_store.remove_allocation(m_record.name);
}

Hold Allocation::describe() const {
  const HoldRecord& record = m_record.hold.value();
  Hold hold{.id = record.id,
            .site = m_record.site,
            .resources = m_record.resources,
            .idle = record.terms.idle,
            .time_left = time_left(record, wall_clock()),
            .node = m_record.node,
            .scheduler_id = m_record.scheduler_id,
            .jobs = m_jobs.size()};
  if (!takes_jobs()) {
    hold.state = HoldState::releasing;
  } else if (m_record.node && m_jobs.empty()) {
    hold.state = HoldState::idle;
    hold.idle_left = std::clamp(
        std::chrono::ceil<Duration>(record.used_at + hold.idle - wall_clock()), 0s, hold.idle);
  } else if (m_record.node) {
    hold.state = HoldState::busy;
  }
  return hold;
}

void Allocation::set_idle_time(Duration idle) {
  if (std::exchange(m_record.hold.value().terms.idle, idle) != idle) {
    m_store.save(m_record);
    m_changed.notify();
  }
  for (const auto& assignment : m_jobs) {
    if (const auto& request = assignment->detail.spec.hold;
        idle == 0s && request && request->placeholder) {
      assignment->job->stop(SIGTERM);
    }
  }
}

}  // namespace gpurun

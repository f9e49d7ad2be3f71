// An allocation's jobs: their orders out, their records in, and their ends.
#include "common/fit/lists.hpp"
#include "server/jobs/allocation.hpp"
#include "server/jobs/measuring.hpp"
#include "server/jobs/output_quota.hpp"
#include "server/jobs/plan.hpp"

namespace gpurun {
namespace {

bool never_started(EndCause cause) {
  return cause == EndCause::unfit || cause == EndCause::out_of_time ||
         cause == EndCause::blobs_missing;
}

void note_start(const JobStarted& started, Job& job) {
  mark_queued(job);
  job.state = JobState::running;
  job.reason.clear();
  job.started_at = started.at;
  job.resources.time = started.time_limit;
  job.folder = started.folder;
  job.modules = started.modules;
  job.visible_gpus = started.visible_gpus;
  job.gpu_model = started.gpu_model;
  job.toolkit = started.toolkit;
  job.shipped = started.shipped;
  for (const auto& note : started.notes) {
    add_new(job.notes, {printable(note)});
  }
}

}  // namespace

void Allocation::take_record(const Frame& record) {
  if (record.kind == FrameKind::runner_started) {
    take_runner_start(record.as<RunnerStarted>());
  } else if (record.kind == FrameKind::runner_ended) {
    m_runner_ended = record.as<RunnerEnded>();
  } else {
    // After a restart, the journal also tells of jobs that were settled before it.
    const std::string name = record.as<AboutJob>().job;
    const auto found = std::ranges::find_if(
        m_jobs, [&](const AssignmentPtr& job) { return job->record.name == name; });
    if (found != m_jobs.end()) {
      take_job_record(record, **found);
    }
  }
  m_journal_offset += record.size();
  m_runner_has_claim = true;
  m_last_record = Clock::now();
  m_changed.notify();
}

void Allocation::take_runner_start(const RunnerStarted& started) {
  m_record.node = printable(started.node);
  m_record.scheduler_id = m_site->has_scheduler() ? started.scheduler_id : m_record.scheduler_id;
  if (m_record.hold && !m_record.hold->ends_at) {
    m_record.hold->ends_at = wall_clock() + m_record.hold->terms.time;
    m_store.save(m_record);  // From here on, other jobs' orders may be in its inbox.
  }
  show_all([this](Job& job) {
    job.node = m_record.node;
    job.scheduler_id = m_record.scheduler_id;
    job.reason = job.state == JobState::running ? "" : "starting on " + *job.node;
  });
}

void Allocation::take_job_record(const Frame& record, Assignment& assignment) {
  LiveJob& job = *assignment.job;
  if (record.kind == FrameKind::output) {
    if (admit_output(m_blobs.quota(), job, record.body.size())) {
      job.append_output(record.as<Output>().stream, record.body);
    }
    m_output_job = assignment.record.name;
  } else if (record.kind == FrameKind::input_taken) {
    job.input_taken(record.as<InputTaken>().offset);
  } else if (record.kind == FrameKind::job_started) {
    job.update(std::bind_front(note_start, record.as<JobStarted>()));
  } else if (record.kind == FrameKind::node_learnt) {
    const NodeFacts node = record.as<NodeLearnt>().node;
    m_hooks.node_learnt(*m_site, assignment.detail, node);
    if (m_record.hold && assignment.detail.resources.gpus > 0) {
      m_record.hold->facts = node;
    }
  } else if (record.kind == FrameKind::job_ended) {
    assignment.ended = record.as<JobEnded>();
    if (m_record.hold) {
      const Timestamp end =
          wall_clock() + m_record.hold->terms.time - assignment.ended->held_for + 1s;
      m_record.hold->ends_at = std::min(m_record.hold->ends_at.value_or(end), end);
    }
  } else {
    take_measurement(record, job, m_blobs.quota());
  }
}

void Allocation::serve(const AssignmentPtr& assignment) {
  if (assignment->is_over() || assignment->is_staging) {
    return;
  }
  if (assignment->orders) {
    if (const std::string orders = assignment->orders->take_new(*assignment->job);
        !orders.empty()) {
      m_link->tell(PostOrders{m_record.folder}, orders);
    }
  } else if (assignment->record.is_founder || assignment->job->state() == JobState::running) {
    if (m_record.submitted) {
      post_order(*assignment, "", false);  // Its blobs are there.
    }
  } else if (assignment->stop_signal() && !assignment->may_be_posted) {
    assignment->outcome = withdrawn(*assignment->stop_signal());
  } else if (m_record.node) {
    assignment->is_staging = true;
    spawn(deliver(assignment), shared_from_this());
  } else if (assignment->job->state() == JobState::staging) {
    assignment->job->update([this](Job& job) {
      mark_queued(job);
      job.reason = formatted("hold {} is still in the queue", m_record.hold->id);
    });
  }
}

Upload Allocation::upload_for(Assignment& assignment) {
  return {assignment.detail.spec,
          assignment.record.libraries,
          *m_site,
          m_store,
          m_blobs,
          [&assignment](Progress progress) {
            assignment.job->show([&](Job& job) { job.upload = progress; });
            return !assignment.stop_signal();
          }};
}

Task<> Allocation::deliver(AssignmentPtr assignment) {
  const auto link = m_link;
  const Finally done([&] {
    assignment->is_staging = false;
    m_changed.notify();
  });
  const auto is_still_due = [&] { return link == m_link && !is_over() && !assignment->is_over(); };
  for (bool distrust = assignment->record.setbacks > 0;; distrust = true) {
    try {
      Upload upload = upload_for(*assignment);
      const bool sent = co_await upload.send(Upload::Route::orders_if_small, distrust);
      co_await upload.acknowledged();
      if (!is_still_due() || (!sent && !assignment->may_be_posted)) {
        co_return;
      }
      // Whoever detaches may close the lid as soon as the job is called queued.
      const bool confirm = assignment->detail.spec.attachment == Attachment::detached;
      const auto posted = post_order(*assignment, upload.orders(), confirm);
      upload.remember();
      if (confirm) {
        co_await link->await_reply(posted);
      }
      break;
    } catch (const Error& error) {
      if (!link->is_open() || !is_still_due()) {
        co_return;
      }
      if (distrust || error.problem() != Problem::missing_blobs) {
        give_up_delivery(*assignment, error);
        co_return;
      }
    }
  }
  if (assignment->job->state() == JobState::staging && !assignment->is_over()) {
    assignment->job->update([&](Job& job) {
      mark_queued(job);
      job.reason = m_jobs.front() == assignment
                       ? ""
                       : formatted("waiting its turn in hold {}", m_record.hold->id);
    });
  }
}

void Allocation::give_up_delivery(Assignment& assignment, const Error& error) {
  if (!assignment.may_be_posted) {
    assignment.outcome = {JobState::failed, error.what()};
  } else if (!assignment.orders) {
    post_order(assignment, "", false);  // Only the runner can say whether it has started.
  }
}

std::shared_ptr<Link::Call> Allocation::post_order(Assignment& assignment, const std::string& blobs,
                                                   bool confirm) {
  StartJob order = start_order(assignment.detail, *m_site, assignment.record);
  order.blobs_may_be_late = assignment.record.is_founder || assignment.record.setbacks > 0 ||
                            Clock::now() < m_site->blobs()->last_written + m_site->file_delay();
  assignment.may_be_posted = true;
  assignment.orders.emplace(assignment.record.name);
  const std::string orders =
      blobs + make_frame(order) + assignment.orders->take_new(*assignment.job);
  const PostOrders request{m_record.folder, confirm};
  if (confirm) {
    return m_link->send(request, orders);
  }
  m_link->tell(request, orders);
  return nullptr;
}

void Allocation::remove(const AssignmentPtr& assignment) {
  std::erase(m_jobs, assignment);
  if (m_record.hold) {
    m_record.hold->used_at = wall_clock();
    m_settled.push_back(assignment->record.name);
  }
}

Task<> Allocation::settle_those_over() {
  for (size_t index = 0; index < m_jobs.size();) {
    if (m_jobs[index]->is_over() && !m_jobs[index]->was_evicted()) {
      co_await settle(m_jobs[index], std::nullopt);
    } else {
      ++index;
    }
  }
}

Task<> Allocation::settle(AssignmentPtr assignment, std::optional<QueueEntry> eviction) {
  LiveJob& job = *assignment->job;
  const std::optional<JobEnded>& ended = assignment->ended;
  if (ended && never_started(ended->cause) && !assignment->stop_signal() &&
      m_hooks.try_elsewhere(m_site, *assignment, *ended)) {
    remove(assignment);
    co_return;
  }
  Outcome outcome = ended ? outcome_of(*ended, job.control(), job.status().resources.time.value())
                          : *assignment->outcome;
  if (eviction) {
    outcome = evicted(outcome, *eviction);
  }
  if (ended && ended->output_bytes != job.output().size()) {
    outcome = outcome_of_missing_output(job);
  }
  co_await job.measurements().sync();
  const std::optional<ShortOutput>& short_output = job.output().in_memory();
  if (!short_output) {
    co_await job.sync_output();
  }
  const auto record_end = [&] {
    if (short_output && !short_output->bytes.empty()) {
      m_store.save_output(job.id(), *short_output);
    }
    if (ended) {
      job.show([&](Job& status) { status.folder = ended->folder; });
    }
    if (ended && ended->folder) {
      m_store.save_results(
          job.id(), {ended->results, ended->has_more_results, m_store.results(job.id()).fetched});
    }
    job.finish(outcome, ended ? ended->at : wall_clock());
  };
  const Job before = job.status();
  try {
    m_store.together(record_end);
  } catch (const Error&) {
    job.show([&](Job& status) { status = before; });  // Its end was not stored, nor its results.
    throw;
  }
  remove(assignment);
  m_hooks.job_ended(m_site, job.id());
}

}  // namespace gpurun

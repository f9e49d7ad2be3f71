#include "server/jobs/live_job.hpp"

#include <csignal>

#include "server/log.hpp"

namespace gpurun {
namespace {

/// For a client to attach after submitting, or to come back after the gateway has restarted.
constexpr Interval k_owner_grace = 15s;

}  // namespace

void mark_queued(Job& job) {
  job.queued_at = job.queued_at.value_or(wall_clock());
  job.state = std::max(job.state, JobState::queued);
}

LiveJob::LiveJob(StoredJob stored, OutputLog output, JobStore& store)
    : m_job(std::move(stored)), m_output(std::move(output)), m_store(store) {}

Job LiveJob::status() const {
  Job status = m_job.status;
  status.output_bytes = m_output.size();
  return status;
}

void LiveJob::update(const std::function<void(Job&)>& change) {
  StoredJob changed{status(), m_job.control};
  change(changed.status);
  changed.status.reason = printable(changed.status.reason);
  std::optional<JobEvent> event;
  if (changed.status.state != state()) {
    event = {wall_clock(), changed.status.state, changed.status.reason};
    changed.status.upload.reset();
    log::info("job {}: {}", id(), name_of(changed.status.state));
  }
  m_store.update(changed, event);
  show([&](Job& status) { status = changed.status; });
}

void LiveJob::show(const std::function<void(Job&)>& change) {
  change(m_job.status);
  ++m_revision;
  m_store.changed().notify();
  notify();
}

void LiveJob::append_output(OutputStream stream, std::string_view bytes) {
  m_output.append(stream, bytes);
  notify();
}

void LiveJob::input_taken(uint64_t offset) {
  m_input.taken_up_to(offset);
  ++m_revision;
  notify();
}

void LiveJob::finish(const Outcome& outcome, Timestamp at) {
  update([&](Job& status) {
    status.state = outcome.state;
    status.reason = outcome.reason;
    status.exit_code = outcome.exit_code;
    status.ended_at = at;
    status.link_problem.reset();
  });
  m_input = {};
}

void LiveJob::notify() {
  m_changed.notify();
  m_allocation.notify();
}

void LiveJob::resize(TerminalSize size) {
  m_terminal_size = size;
  notify();
}

void LiveJob::control_changed() {
  if (!has_ended(state())) {
    m_store.update(m_job, std::nullopt);
    notify();
  }
}

void LiveJob::interrupt() {
  if (state() != JobState::running) {
    stop(SIGINT);
    return;
  }
  ++m_job.control.interrupts;
  control_changed();
}

void LiveJob::stop(int signal) {
  if (!m_job.control.stop_signal || signal == SIGKILL) {
    m_job.control.stop_signal = signal;
    control_changed();
  }
}

void LiveJob::add_input(uint64_t offset, std::string_view bytes) {
  if (m_job.control.input_ended || has_ended(state())) {
    return;
  }
  m_input.add(offset, bytes);
  m_input_complete = m_input_complete || bytes.empty();
  notify();
}

void LiveJob::expect_owner(Attachment attachment) {
  m_attachment = attachment;
  if (attachment != Attachment::detached) {
    m_owner_grace.emplace(k_owner_grace, [this] { orphan(); });
  }
}

void LiveJob::owner_arrived() {
  ++m_owners;
  m_owner_grace.reset();
}

void LiveJob::owner_left(bool may_return) {
  if (--m_owners > 0) {
    return;
  }
  if (may_return) {
    m_owner_grace.emplace(k_owner_grace, [this] { orphan(); });
  } else {
    orphan();
  }
}

void LiveJob::orphan() {
  if (has_ended(state())) {
    return;
  }
  log::info("job {}: its client has gone", id());
  try {
    if (m_attachment == Attachment::bound) {
      stop(SIGTERM);
    }
    m_job.control.input_ended = true;
    control_changed();
  } catch (const Error& error) {
    log::warning("job {}: {}", id(), error.what());
  }
}

}  // namespace gpurun

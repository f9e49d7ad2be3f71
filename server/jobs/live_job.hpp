// A job in memory: what its allocation changes, and what its clients watch and ask for.
#pragma once

#include "server/jobs/input_window.hpp"
#include "server/jobs/outcome.hpp"
#include "server/profile/measurement_files.hpp"
#include "server/store/job_store.hpp"
#include "server/store/output_log.hpp"

namespace gpurun {

/// The scheduler or a hold has the job.
void mark_queued(Job& job);

class LiveJob {
 public:
  LiveJob(StoredJob stored, OutputLog output, JobStore& store);

  const std::string& id() const { return m_job.status.id; }
  Job status() const;
  JobState state() const { return m_job.status.state; }
  const JobControl& control() const { return m_job.control; }
  const OutputLog& output() const { return m_output; }
  const InputWindow& input() const { return m_input; }
  /// Nothing follows what is in the window.
  bool input_is_complete() const { return m_input_complete || m_job.control.input_ended; }

  /// Any change at all.
  Event& changed() { return m_changed; }
  /// Counts the changes that a JobUpdate would show.
  uint64_t revision() const { return m_revision; }

  const std::optional<TerminalSize>& terminal_size() const { return m_terminal_size; }

  // From the allocation.

  /// It is notified of every change too.
  void report_to(Event allocation) { m_allocation = std::move(allocation); }

  /// For what has to outlast a restart. A new state joins the job's history.
  void update(const std::function<void(Job&)>& change);
  /// For what is only of the moment, such as progress.
  void show(const std::function<void(Job&)>& change);
  void append_output(OutputStream stream, std::string_view bytes);
  void input_taken(uint64_t offset);
  Task<> sync_output() { return m_output.sync(); }
  MeasurementFiles& measurements() { return m_measurements; }
  /// The output and the measurements must be on disk by now.
  void finish(const Outcome& outcome, Timestamp at);

  // From clients. They do nothing once the job has ended.

  /// Ctrl-C: passed on to a running program; otherwise the job is cancelled.
  void interrupt();
  void stop(int signal);
  void resize(TerminalSize size);
  /// No bytes: the end.
  void add_input(uint64_t offset, std::string_view bytes);

  /// From now on, the job needs an owner as `attachment` says, and one has a while to turn up.
  void expect_owner(Attachment attachment);
  void owner_arrived();
  /// Across a network, a broken connection does not yet mean that the client has died.
  void owner_left(bool may_return = false);

 private:
  void notify();
  void control_changed();
  void orphan();

  StoredJob m_job;
  OutputLog m_output;
  MeasurementFiles m_measurements{m_output.folder()};
  InputWindow m_input;
  /// Not stored, as the window is not: after a restart the client sends both again.
  bool m_input_complete = false;
  JobStore& m_store;
  uint64_t m_revision = 0;
  Event m_changed;
  Event m_allocation;
  std::optional<TerminalSize> m_terminal_size;

  Attachment m_attachment = Attachment::detached;
  int m_owners = 0;
  std::optional<Alarm> m_owner_grace;
};

}  // namespace gpurun

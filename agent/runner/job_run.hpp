// One job on the node, from its order to its last record.
#pragma once

#include "agent/profile/job_instruments.hpp"
#include "agent/runner/job_processes.hpp"
#include "agent/runner/job_setup.hpp"

namespace gpurun {

class JobRun {
 public:
  /// `transfer_failure`: why the blobs that came with the order could not be stored.
  JobRun(StartJob order, Session& session, std::string transfer_failure);

  const std::string& name() const { return m_order.job; }
  bool is_stopped() const { return m_ended.cause != EndCause::exited; }

  /// Ends with JobEnded, whatever happens.
  Task<> run();
  /// In place of run(), for a job that was stopped while it waited.
  void report_end();

  void obey(const Frame& order);
  /// The scheduler wants the node back.
  void evict(bool by_force);

 private:
  void claim();
  void fit_time_limit();
  Task<> await_blobs();
  Task<> fill_workspace();
  Task<> run_program(JobSetup setup);
  Task<bool> run_compiler(Command command);
  Command program_command(Environment environment) const;
  void announce_start();
  Task<> collect_results();
  void emit(OutputStream stream, std::string_view bytes);

  /// The first cause stands.
  void stop(EndCause cause, bool force);
  /// Ends a job that has not started.
  [[noreturn]] void decline(EndCause cause, const std::string& message);
  void throw_if_stopped() const;

  StartJob m_order;
  Session& m_session;
  std::string m_transfer_failure;
  Workspace m_workspace;
  std::shared_ptr<ProgramInput> m_input;
  JobProcesses m_processes;
  JobInstruments m_instruments{m_order, m_session};

  /// It is its turn: every process below the runner is its own.
  bool m_running = false;
  /// Sent when the first process starts.
  std::optional<JobStarted> m_started;
  ExitStatus m_status;
  JobEnded m_ended;
  Event m_stopped;
  int m_interrupts = 0;
};

}  // namespace gpurun

// One job on the node, from its order to its last record.
#pragma once

#include "agent/exchange.hpp"
#include "agent/runner/job_folder.hpp"
#include "agent/runner/job_setup.hpp"
#include "agent/runner/program_input.hpp"
#include "common/process.hpp"

namespace gpurun {

constexpr Interval k_late_file_poll = 100ms;

class JobRun {
 public:
  JobRun(StartJob order, AllocationFolder allocation, std::shared_ptr<Exchange> exchange,
         Duration file_delay);

  /// Ends with JobEnded, whatever happens.
  Task<> run();
  void obey(const Frame& order);
  /// The scheduler wants the node back, `held_for` into the allocation.
  void evict(Interval held_for, bool by_force);

 private:
  Task<> stage_files();
  Task<> run_program(JobSetup setup);
  Task<bool> run_compiler(Command command);
  /// Until all its processes are gone and their output is sent. Its stdout goes to `first_stream`.
  /// `status` is set as soon as the first process has ended.
  Task<> run_process(const Command& command, Fd input, OutputStream first_stream,
                     ExitStatus& status);
  Fd open_stdin();
  void emit(OutputStream stream, std::string_view bytes);

  /// The first cause stands.
  void stop(EndCause cause, bool force);
  void throw_if_stopped() const;

  StartJob m_order;
  AllocationFolder m_allocation;
  JobFolder m_folder;
  std::shared_ptr<Exchange> m_exchange;
  Duration m_file_delay;
  std::shared_ptr<ProgramInput> m_input;

  /// Sent when the first process starts.
  std::optional<JobStarted> m_started;
  bool m_program_started = false;
  ExitStatus m_status;
  JobEnded m_ended;
  std::optional<Process> m_process;
  std::optional<Alarm> m_kill_alarm;
  Event m_stopped;
  int m_interrupts = 0;
};

}  // namespace gpurun

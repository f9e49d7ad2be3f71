// One job on the node, from its order to its last record.
#pragma once

#include "agent/exchange.hpp"
#include "agent/runner/job_folder.hpp"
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
  void evict(Interval held_for);

 private:
  Task<> stage_files();
  Task<Environment> make_environment();
  Task<> run_program(Environment environment);
  Fd open_stdin();
  void start_process(const Environment& environment, StandardStreams streams);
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

  JobStarted m_started;
  JobEnded m_ended;
  std::optional<Process> m_process;
  std::optional<Alarm> m_kill_alarm;
  Event m_stopped;
  int m_interrupts = 0;
};

}  // namespace gpurun

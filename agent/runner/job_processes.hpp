// Runs a job's commands, one at a time, each with all the processes that it starts.
#pragma once

#include "agent/runner/program_input.hpp"
#include "agent/runner/program_output.hpp"
#include "common/process.hpp"

namespace gpurun {

class JobProcesses {
 public:
  using Emit = std::function<void(OutputStream, std::string_view)>;

  JobProcesses(Terminal terminal, Emit emit)
      : m_terminal(std::move(terminal)), m_emit(std::move(emit)) {}

  /// With no stdin, and all its output on the job's stderr.
  void start_tool(const Command& command);
  /// Its stdin is `file` if that is open, else what `input` is given, else nothing.
  /// `is_wrapped`: a tool or a container stands between the program and its output.
  void start_program(Command command, bool is_wrapped, Fd file,
                     const std::shared_ptr<ProgramInput>& input);

  /// Until the command's first process has ended.
  Task<ExitStatus> wait() const { return m_process.value().wait(); }
  /// After that: until the others are gone too, and all their output has been emitted.
  Task<> finish();

  void interrupt() const;
  void resize(TerminalSize size);
  /// SIGTERM, and SIGKILL after a grace; or SIGKILL at once.
  void terminate(bool force);

 private:
  void add_output(OutputStream stream, const Terminal& terminal);
  void start(const Command& command, const StandardStreams& streams);

  Terminal m_terminal;
  Emit m_emit;
  std::vector<std::shared_ptr<ProgramOutput>> m_outputs;
  std::optional<Process> m_process;
  std::optional<Alarm> m_kill_alarm;
};

/// Kills every process below this one, and waits until they are gone.
Task<> end_descendants();

}  // namespace gpurun

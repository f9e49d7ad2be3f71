#include "agent/runner/job_processes.hpp"

#include <csignal>

#include "agent/process_table.hpp"
#include "agent/runner/line_buffering.hpp"

namespace gpurun {
namespace {

/// From SIGTERM to SIGKILL; well within the 30 s and 60 s that the schedulers give the runner.
constexpr Interval k_stop_grace = 3s;
/// For a `tee` or the like to finish after the program has.
constexpr Interval k_straggler_grace = 2s;
/// A process in a hung driver call cannot be killed; the scheduler deals with that.
constexpr Interval k_kill_patience = 20s;

/// Ctrl-D: once to end a line that is unfinished, and once to end the input.
const char* const k_end_of_keyboard = "\4\4";

}  // namespace

Task<> end_descendants() {
  const Deadline deadline = Clock::now() + k_kill_patience;
  for (Interval pause = 1ms; signal_descendants(SIGKILL) > 0 && Clock::now() < deadline;
       pause = std::min<Interval>(2 * pause, 200ms)) {
    co_await sleep_for(pause);
  }
}

void JobProcesses::add_output(OutputStream stream, const Terminal& terminal) {
  const bool as_terminal =
      terminal.full || (stream == OutputStream::out ? terminal.on_stdout : terminal.on_stderr);
  m_outputs.push_back(
      std::make_shared<ProgramOutput>(as_terminal, terminal, std::bind_front(m_emit, stream)));
}

void JobProcesses::start(const Command& command, const StandardStreams& streams) {
  m_process.emplace(command, streams);
  std::ranges::for_each(m_outputs, &ProgramOutput::start);
}

void JobProcesses::start_tool(const Command& command) {
  add_output(OutputStream::err, m_terminal);
  start(command, {.out = m_outputs[0]->write_end(), .err = m_outputs[0]->write_end()});
}

void JobProcesses::start_program(Command command, bool is_wrapped, Fd file,
                                 const std::shared_ptr<ProgramInput>& input) {
  add_output(OutputStream::out, m_terminal);
  if (m_terminal.full) {
    start(command, {.terminal = m_outputs[0]->terminal_path()});
    if (input) {
      input->feed(m_outputs[0]->keyboard(), k_end_of_keyboard);
    }
    return;
  }
  add_output(OutputStream::err, m_terminal);
  if (!is_wrapped) {
    buffer_only({m_outputs[0]->write_end(), m_outputs[1]->write_end()},
                command.environment.value());
  }
  if (!file && input) {
    Pipe pipe = make_pipe();
    input->feed(std::move(pipe.write_end));
    file = std::move(pipe.read_end);
  }
  start(command, {file.get(), m_outputs[0]->write_end(), m_outputs[1]->write_end()});
}

Task<> JobProcesses::finish() {
  const Deadline deadline = Clock::now() + k_straggler_grace;
  for (const auto& output : m_outputs) {
    co_await output->ended(deadline);
  }
  co_await end_descendants();
  std::ranges::for_each(std::exchange(m_outputs, {}), &ProgramOutput::finish);
  m_kill_alarm.reset();
}

void JobProcesses::interrupt() const {
  if (m_process) {
    m_process->signal(SIGINT);
  }
}

void JobProcesses::resize(TerminalSize size) {
  m_terminal.rows = size.rows;
  m_terminal.columns = size.columns;
  for (const auto& output : m_outputs) {
    output->resize(size);
  }
}

void JobProcesses::terminate(bool force) {
  if (force || m_outputs.empty()) {
    signal_descendants(SIGKILL);
  } else if (!m_kill_alarm) {
    // An interactive shell ignores SIGTERM, and leaves when its terminal does.
    signal_descendants(m_terminal.full ? SIGHUP : SIGTERM);
    signal_descendants(SIGCONT);
    m_kill_alarm.emplace(k_stop_grace, [] { signal_descendants(SIGKILL); });
  }
}

}  // namespace gpurun

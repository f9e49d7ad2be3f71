// One output stream of a program: a pipe, or a raw terminal if the user has a terminal there.
#pragma once

#include "common/async_fd.hpp"
#include "schema/job.hpp"

namespace gpurun {

class ProgramOutput : public std::enable_shared_from_this<ProgramOutput> {
 public:
  using Sink = std::function<void(std::string_view)>;

  /// With `terminal.full`, the terminal is an ordinary one, for input too.
  ProgramOutput(bool as_terminal, const Terminal& terminal, Sink sink);

  // For a full terminal.
  Path terminal_path() const;
  Fd keyboard() const { return duplicate(m_read_end.get()); }
  void resize(TerminalSize size) const;

  /// For the program.
  int write_end() const { return m_write_end.get(); }
  /// Once the program has its end: passes on what it writes, until all writers are gone.
  void start();
  Task<> ended(Deadline deadline);
  /// Passes on what has been written by now, and stops.
  void finish();

 private:
  ProgramOutput(Pipe ends, Sink sink);
  bool pass_on_some();

  Fd m_write_end;
  AsyncFd m_read_end;
  Sink m_sink;
  Event m_ended;
};

}  // namespace gpurun

#include "agent/runner/program_output.hpp"

#include <fcntl.h>
#include <pty.h>
#include <sys/stat.h>
#include <unistd.h>

#include "schema/frame.hpp"

namespace gpurun {
namespace {

/// More than a pipe holds, yet an end if some stranger keeps writing to it.
constexpr int k_final_reads = 64;

Pipe open_ends(bool as_terminal, const Terminal& terminal) {
  termios raw{};
  cfmakeraw(&raw);
  cfsetspeed(&raw, B38400);
  const winsize size{.ws_row = terminal.rows, .ws_col = terminal.columns};
  int master = -1;
  int slave = -1;
  // A node without terminals gets a pipe, and its lines are still prompt.
  if (as_terminal &&
      openpty(&master, &slave, nullptr, terminal.full ? nullptr : &raw, &size) == 0) {
    fchmod(slave, S_IRUSR | S_IWUSR);
    return {Fd(master), Fd(slave)};
  }
  if (terminal.full) {
    fail_errno("leave out --tty, since this node has no terminal to give");
  }
  Pipe pipe = make_pipe();
  fcntl(pipe.read_end.get(), F_SETPIPE_SZ, static_cast<int>(k_chunk_size));
  return pipe;
}

}  // namespace

ProgramOutput::ProgramOutput(bool as_terminal, const Terminal& terminal, Sink sink)
    : ProgramOutput(open_ends(as_terminal, terminal), std::move(sink)) {}

ProgramOutput::ProgramOutput(Pipe ends, Sink sink)
    : m_write_end(std::move(ends.write_end)),
      m_read_end(std::move(ends.read_end)),
      m_sink(std::move(sink)) {}

Path ProgramOutput::terminal_path() const {
  return ptsname(m_read_end.get());
}

void ProgramOutput::resize(TerminalSize size) const {
  const winsize window{.ws_row = size.rows, .ws_col = size.columns};
  ioctl(m_read_end.get(), TIOCSWINSZ, &window);
}

void ProgramOutput::start() {
  m_write_end.close();
  spawn(m_read_end.whenever_readable([this] { pass_on_some(); }), shared_from_this());
}

bool ProgramOutput::pass_on_some() {
  static std::array<char, k_chunk_size> buffer;  // Its pages cost nothing until they are used.
  size_t filled = 0;
  ssize_t count = 0;
  while (filled < buffer.size() &&
         (count = read(m_read_end.get(), &buffer.at(filled), buffer.size() - filled)) > 0) {
    filled += count;
  }
  // A terminal ends with EIO.
  const bool at_end = count == 0 || (count < 0 && errno != EAGAIN);
  if (filled > 0) {
    m_sink({buffer.data(), filled});
  }
  if (at_end) {
    m_read_end.close();
    m_ended.notify();
  }
  return filled > 0;
}

Task<> ProgramOutput::ended(Deadline deadline) {
  if (m_read_end.get() >= 0) {
    co_await m_ended.wait(deadline);
  }
}

void ProgramOutput::finish() {
  for (int round = 0; round < k_final_reads && pass_on_some(); ++round) {
  }
  m_read_end.close();
}

}  // namespace gpurun

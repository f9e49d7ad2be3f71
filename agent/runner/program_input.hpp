// A program's stdin, fed from Input orders. Orders may repeat; each byte is fed once.
#pragma once

#include "common/async_fd.hpp"
#include "schema/journal.hpp"

namespace gpurun {

class ProgramInput : public std::enable_shared_from_this<ProgramInput> {
 public:
  /// `on_taken` hears how far the pipe has taken the stream, so that the sender may send more.
  explicit ProgramInput(std::function<void(uint64_t)> on_taken) : m_on_taken(std::move(on_taken)) {}

  void add(const Input& order, std::string_view bytes);
  /// Starts feeding a pipe or a terminal, and sends `ending` after the last byte.
  void feed(Fd program, std::string ending = {});
  void close();

 private:
  Task<> write_all(std::string ending);

  std::function<void(uint64_t)> m_on_taken;
  std::optional<AsyncFd> m_program;
  std::string m_pending;
  uint64_t m_received = 0;
  uint64_t m_taken = 0;
  bool m_ended = false;
  Event m_changed;
};

}  // namespace gpurun

#include "agent/runner/program_input.hpp"

namespace gpurun {

void ProgramInput::add(const Input& order, std::string_view bytes) {
  if (!m_ended && order.offset <= m_received && order.offset + bytes.size() > m_received) {
    m_pending += bytes.substr(m_received - order.offset);
    m_received = order.offset + bytes.size();
  } else if (!bytes.empty() && m_taken > order.offset) {
    m_on_taken(m_taken);  // The sender has started over, and missed the news.
  }
  m_ended = m_ended || order.last;
  m_changed.notify();
}

Fd ProgramInput::open() {
  Pipe pipe = make_pipe();
  spawn(feed(std::move(pipe.write_end)), shared_from_this());
  return std::move(pipe.read_end);
}

Task<> ProgramInput::feed(Fd pipe) {
  AsyncFd program(std::move(pipe));
  while (!m_ended || !m_pending.empty()) {
    if (m_pending.empty()) {
      co_await m_changed.wait();
      continue;
    }
    const uint64_t reached = m_received;
    const std::string bytes = std::exchange(m_pending, {});
    const bool taken = co_await program.write(bytes);
    if (!taken) {
      co_return;  // The program closed its stdin; the sender stops when its window is full.
    }
    m_taken = reached;
    m_on_taken(m_taken);
  }
}

}  // namespace gpurun

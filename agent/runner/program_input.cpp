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

void ProgramInput::feed(Fd program, std::string ending) {
  m_program.emplace(std::move(program));
  spawn(write_all(std::move(ending)), shared_from_this());
}

void ProgramInput::close() {
  m_ended = true;
  m_changed.notify();
  if (m_program) {
    m_program->close();
  }
}

Task<> ProgramInput::write_all(std::string ending) {
  while (!m_ended || !m_pending.empty()) {
    if (m_pending.empty()) {
      co_await m_changed.wait();
      continue;
    }
    const uint64_t reached = m_received;
    const std::string bytes = std::exchange(m_pending, {});
    const bool taken = co_await m_program->write(bytes);
    if (!taken) {
      co_return;  // The program closed its stdin; the sender stops when its window is full.
    }
    m_taken = reached;
    m_on_taken(m_taken);
  }
  co_await m_program->write(ending);
  m_program->close();
}

}  // namespace gpurun

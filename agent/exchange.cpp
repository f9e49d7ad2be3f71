#include "agent/exchange.hpp"

namespace gpurun {
namespace {

// Without a direct connection, a line waits for one sync and one poll: under a second together.
constexpr Interval k_sync_pause = 150ms;
constexpr Interval k_eager_poll = 5ms;
constexpr Interval k_lively_poll = 100ms;
constexpr Interval k_quiet_poll = 500ms;
constexpr Interval k_lively_for = 5s;
constexpr Interval k_queued_poll = 10s;

constexpr Interval k_retry_after_failure = 1s;

}  // namespace

void Exchange::send(std::string_view frames) {
  m_outgoing.append(frames);
  m_outgoing_changed.notify();
  if (!std::exchange(m_syncing, true)) {
    spawn(keep_synced(), shared_from_this());
  }
}

Task<> Exchange::keep_synced() {
  while (m_open && m_outgoing.synced() < m_outgoing.size()) {
    m_outgoing.append({});
    const uint64_t requests = m_sync_wanted.count();
    JournalWriter::Unsynced unsynced = m_outgoing.take_unsynced();
    int error = 0;
    const std::function<void()> sync = [&] { error = unsynced.sync(); };
    co_await offload(sync);
    m_outgoing.note_sync(unsynced.end, error);
    ++m_syncs;
    m_outgoing_changed.notify();
    const Interval pause = failure() ? k_retry_after_failure : k_sync_pause;
    co_await m_sync_wanted.wait_past(requests, Clock::now() + pause);
  }
  m_syncing = false;
}

Task<> Exchange::synced() {
  m_sync_wanted.notify();
  // A failure counts once it has been tried again: there may be room by now.
  const uint64_t before = m_syncs;
  while (m_open && m_outgoing.synced() < m_outgoing.size() && (!failure() || m_syncs == before)) {
    co_await m_outgoing_changed.wait();
  }
}

Task<> Exchange::mirrored(Deadline deadline) {
  while (m_direct && m_direct->mirrored < m_outgoing.size() && Clock::now() < deadline) {
    co_await m_outgoing_changed.wait(deadline);
  }
}

void Exchange::follow(Path journal, uint64_t offset) {
  m_incoming = std::move(journal);
  m_received = offset;
  drop_direct();
}

void Exchange::offer(std::shared_ptr<Stream> connection) {
  drop_direct();
  if (m_open) {
    m_direct = std::make_shared<Direct>();
    m_direct->stream = std::move(connection);
  }
}

void Exchange::drop_direct() {
  if (m_direct) {
    std::exchange(m_direct, nullptr)->stream->close();
  }
  m_source_changed.notify();
  m_outgoing_changed.notify();
}

void Exchange::close() {
  m_open = false;
  drop_direct();
}

void Exchange::expect_frames(Interval patience) {
  m_expected_since = Clock::now();
  m_lively_until = std::max(m_lively_until, m_expected_since + patience);
  m_source_changed.notify();
}

Interval Exchange::poll_interval() const {
  const Interval silence = Clock::now() - m_last_arrival;
  if (m_received == 0) {
    // Hundreds of jobs may wait for hours; a twentieth more of the wait is not felt.
    return std::clamp(silence / 20, k_quiet_poll, k_queued_poll);
  }
  return std::clamp((Clock::now() - m_expected_since) / 4, k_eager_poll,
                    Clock::now() < m_lively_until ? k_lively_poll : k_quiet_poll);
}

Task<std::string> Exchange::receive() {
  while (m_open) {
    std::string frames;
    if (m_direct) {
      frames = co_await receive_directly(m_direct);
    } else if (frames = read_journal(m_incoming, m_received); frames.empty()) {
      co_await m_source_changed.wait(Clock::now() + poll_interval());
    }
    if (!frames.empty()) {
      m_received += frames.size();
      m_last_arrival = Clock::now();
      m_lively_until = m_last_arrival + k_lively_for;
      co_return frames;
    }
  }
  co_return std::string();
}

Task<std::string> Exchange::receive_directly(std::shared_ptr<Direct> direct) {
  if (!direct->greeted) {
    direct->greeted = co_await greet(direct);
  }
  std::string_view frames;
  if (direct->greeted) {
    frames = co_await direct->source.read(*direct->stream);
  }
  if (direct != m_direct) {
    co_return std::string();
  }
  if (frames.empty()) {
    drop_direct();
  }
  co_return std::string(frames);
}

Task<bool> Exchange::greet(std::shared_ptr<Direct> direct) {
  const uint64_t own_offset = m_received;
  const std::string_view greeting(reinterpret_cast<const char*>(&own_offset), sizeof own_offset);
  const std::span answer(reinterpret_cast<char*>(&direct->mirrored), sizeof direct->mirrored);
  co_await direct->stream->write(greeting);
  const bool answered = co_await read_exactly(*direct->stream, answer);
  if (!answered || direct->mirrored > m_outgoing.size()) {
    co_return false;
  }
  spawn(mirror(direct), shared_from_this());
  co_return true;
}

Task<> Exchange::mirror(std::shared_ptr<Direct> direct) {
  while (direct == m_direct) {
    if (direct->mirrored == m_outgoing.size()) {
      co_await m_outgoing_changed.wait();
      continue;
    }
    const std::string bytes = m_outgoing.read(direct->mirrored);
    const bool written = co_await direct->stream->write(bytes);
    if (!written) {
      co_return;  // The reading side notices too, after it has taken what did arrive.
    }
    if (bytes.empty() && direct == m_direct) {
      drop_direct();
    }
    direct->mirrored += bytes.size();
    m_outgoing_changed.notify();
  }
}

}  // namespace gpurun

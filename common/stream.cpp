#include "common/stream.hpp"

#include <array>
#include <optional>

#include "schema/error.hpp"

namespace gpurun {
namespace {

constexpr size_t k_longest_line = k_mib;
/// Most connections idle, so a buffer starts small, and grows while reads fill it.
constexpr size_t k_least_buffer = 2 * k_kib;
constexpr size_t k_most_buffer = 128 * k_kib;
/// For the last words of a stream that takes no more.
constexpr Interval k_drain_limit = 10s;

Task<> copy_stream(std::shared_ptr<Stream> from, std::shared_ptr<Stream> to,
                   std::function<void(size_t)> moved) {
  const std::function<void()> close_both = [&] {
    from->close();
    to->close();
  };
  std::optional<Alarm> draining;
  std::string buffer(k_least_buffer, '\0');
  while (true) {
    const size_t count = co_await from->read_some(buffer);
    if (count == 0) {
      close_both();
      co_return;
    }
    if (moved) {
      moved(count);
    }
    const bool taken = co_await to->write({buffer.data(), count});
    if (!taken && !draining) {
      draining.emplace(k_drain_limit, close_both);  // Unless its own reader does that sooner.
    }
    if (count == buffer.size()) {
      buffer.resize(std::min(4 * count, k_most_buffer));
    }
  }
}

Task<> notify_after(Task<> work, Event done) {
  const Finally notify([&] { done.notify(); });
  co_await std::move(work);
}

}  // namespace

Task<size_t> AwaitedStream::read_some(std::span<char> buffer) {
  if (!m_peer) {
    m_peer = co_await await_peer();
    stop_waiting();
  }
  if (!m_peer) {
    co_return 0;
  }
  co_return co_await m_peer->read_some(buffer);
}

Task<bool> AwaitedStream::write(std::string_view bytes) {
  if (!m_peer) {
    co_return false;
  }
  co_return co_await m_peer->write(bytes);
}

void AwaitedStream::close() {
  stop_waiting();
  if (m_peer) {
    m_peer->close();
  }
}

Task<std::string> read_until_end(Stream& stream) {
  std::string bytes;
  std::array<char, 4096> buffer{};
  for (size_t count = 1; count > 0;) {
    count = co_await stream.read_some(buffer);
    bytes.append(buffer.data(), count);
  }
  co_return bytes;
}

Task<bool> read_exactly(Stream& stream, std::span<char> buffer) {
  while (!buffer.empty()) {
    const size_t count = co_await stream.read_some(buffer);
    if (count == 0) {
      co_return false;
    }
    buffer = buffer.subspan(count);
  }
  co_return true;
}

Task<std::string> read_line(Stream& stream) {
  std::string line;
  for (char next = 0; line.size() < k_longest_line; line += next) {
    const size_t count = co_await stream.read_some({&next, 1});
    if (count == 0) {
      break;
    }
    if (next == '\n') {
      co_return line;
    }
  }
  fail(Problem::disconnected, "the connection to the node ended before it was set up; try again");
}

Task<> write_line(Stream& stream, std::string line) {
  line += '\n';
  co_await stream.write(line);
}

Task<> join_streams(std::shared_ptr<Stream> left, std::shared_ptr<Stream> right,
                    std::function<void(size_t)> moved) {
  const Event back_done;
  spawn(notify_after(copy_stream(right, left, moved), back_done));
  co_await copy_stream(left, right, moved);
  co_await back_done.wait_past(0);
}

}  // namespace gpurun

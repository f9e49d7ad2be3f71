#include "client/stdin_feed.hpp"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "client/console.hpp"
#include "schema/api.hpp"
#include "schema/frame.hpp"

namespace gpurun {
namespace {

/// Blocks. Empty at the end.
std::string read_from_stream() {
  std::string bytes(k_chunk_size, '\0');
  while (true) {
    const ssize_t count = read(STDIN_FILENO, bytes.data(), bytes.size());
    if (count < 0 && errno == EAGAIN) {
      pollfd input{STDIN_FILENO, POLLIN, 0};
      poll(&input, 1, -1);
    } else if (count < 0 && errno == EIO && tcgetpgrp(STDIN_FILENO) > 0) {
      // In the background. This thread blocks SIGTTIN, or a job that reads nothing would stop.
      std::this_thread::sleep_for(250ms);
    } else {
      bytes.resize(std::max<ssize_t>(count, 0));
      return bytes;
    }
  }
}

}  // namespace

std::optional<uint64_t> stdin_file_offset() {
  struct stat status{};
  if (fstat(STDIN_FILENO, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) {
    return std::nullopt;  // Files in /proc have no size, and are read like pipes.
  }
  return lseek(STDIN_FILENO, 0, SEEK_CUR);
}

std::shared_ptr<StdinFeed> StdinFeed::start() {
  auto feed = std::make_shared<StdinFeed>();
  spawn(feed->read_all(), feed);
  return feed;
}

Task<> StdinFeed::read_all() {
  const auto file_offset = stdin_file_offset();
  while (!m_at_end) {
    if (m_kept.size() + k_chunk_size > k_input_window) {
      co_await m_changed.wait();
      continue;
    }
    std::string bytes;
    const std::function<void()> read = [&, offset = end()] {
      bytes = file_offset ? read_at(STDIN_FILENO, *file_offset + offset, k_chunk_size)
                          : read_from_stream();
    };
    co_await offload(read);
    m_kept += bytes;
    m_at_end = bytes.empty();
    m_changed.notify();
  }
}

void StdinFeed::send_on(std::shared_ptr<HttpConnection> connection) {
  m_connection = std::move(connection);
  m_changed.notify();
  spawn(send_all(m_connection), shared_from_this());
}

Task<> StdinFeed::send_all(std::shared_ptr<HttpConnection> connection) {
  InputOffset sent = m_start;
  std::optional<TerminalSize> size_sent;
  try {
    for (bool done = false; connection == m_connection;) {
      sent = std::max(sent, m_start);
      if (m_size != size_sent) {
        size_sent = m_size;
        const std::string message = to_json(*m_size);
        co_await connection->send_text(message);
      } else if (done || (sent == end() && !m_at_end)) {
        co_await m_changed.wait();
      } else {
        const std::string_view bytes =
            std::string_view(m_kept).substr(sent - m_start, k_chunk_size);
        const std::string message =
            std::string(reinterpret_cast<const char*>(&sent), sizeof sent).append(bytes);
        sent += bytes.size();
        done = bytes.empty();
        co_await connection->send_binary(message);
      }
    }
  } catch (const Error&) {
    co_return;  // The follower connects again, or the job has ended.
  }
}

void StdinFeed::report_size() {
  const auto look = [this](int /*signal*/) {
    const Terminal terminal = describe_terminal();
    m_size = {terminal.rows, terminal.columns};
    m_changed.notify();
  };
  m_resizes.emplace(std::vector{SIGWINCH}, look);
  look(0);
}

void StdinFeed::taken_up_to(uint64_t offset) {
  if (offset > m_start && offset <= end()) {
    m_kept.erase(0, offset - m_start);
    m_start = offset;
    m_changed.notify();
  }
}

}  // namespace gpurun

// The libssh2 transport. A thread logs in, then moves bytes between the SSH channel and a socket
// pair, so that the rest of the gateway sees an ordinary stream.
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <future>

#include "common/socket.hpp"
#include "server/link/libssh2_login.hpp"

namespace gpurun {
namespace {

constexpr size_t k_piece_size = 64 * k_kib;
constexpr size_t k_max_error_text = 16 * k_kib;

/// Bytes on their way in one direction.
struct Lane {
  std::string buffer = std::string(k_piece_size, '\0');
  std::span<char> pending;
};

class ChannelPump {
 public:
  ChannelPump(const Libssh2Login& login, LIBSSH2_CHANNEL* channel, int local)
      : m_login(login), m_channel(channel), m_local(local) {}

  /// Until either side ends. Returns what the remote command wrote to stderr.
  std::string run() {
    libssh2_session_set_blocking(m_login.session(), 0);
    while (m_open) {
      // Any call may take in data for the others, so wait only after a round that moved nothing.
      m_moved = false;
      move_up();
      collect_errors();
      move_down();
      if (!m_moved && m_open) {
        await_progress();
      }
    }
    collect_errors();
    return m_errors;
  }

 private:
  /// libssh2 1.10 takes no other call while a packet of this one is half sent.
  ssize_t finished(const std::function<ssize_t()>& call) const {
    ssize_t result = call();
    while (result == LIBSSH2_ERROR_EAGAIN && (libssh2_session_block_directions(m_login.session()) &
                                              LIBSSH2_SESSION_BLOCK_OUTBOUND) != 0) {
      std::array watched = {pollfd{m_login.socket(), POLLOUT}, pollfd{m_local, 0}};
      poll(watched.data(), watched.size(), -1);
      result = watched[1].revents == 0 ? call() : LIBSSH2_ERROR_SOCKET_DISCONNECT;
    }
    return result;
  }

  /// The bytes that a call moved; notes the end of the stream.
  size_t outcome(ssize_t result, bool would_block) {
    m_moved = m_moved || result > 0;
    m_open = m_open && (result > 0 || would_block);
    return std::max<ssize_t>(result, 0);
  }

  void move_up() {
    if (m_up.pending.empty()) {
      const ssize_t count = recv(m_local, m_up.buffer.data(), m_up.buffer.size(), MSG_DONTWAIT);
      m_up.pending = std::span(m_up.buffer).first(outcome(count, count < 0 && errno == EAGAIN));
    }
    if (!m_up.pending.empty()) {
      const ssize_t count = finished([this] {
        return libssh2_channel_write(m_channel, m_up.pending.data(), m_up.pending.size());
      });
      m_up.pending =
          m_up.pending.subspan(outcome(count, count == 0 || count == LIBSSH2_ERROR_EAGAIN));
    }
  }

  void move_down() {
    if (m_down.pending.empty()) {
      const ssize_t count = finished([this] {
        return libssh2_channel_read(m_channel, m_down.buffer.data(), m_down.buffer.size());
      });
      const bool more =
          count == LIBSSH2_ERROR_EAGAIN || (count == 0 && libssh2_channel_eof(m_channel) == 0);
      m_down.pending = std::span(m_down.buffer).first(outcome(count, more));
    }
    if (!m_down.pending.empty()) {
      const ssize_t count =
          send(m_local, m_down.pending.data(), m_down.pending.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
      m_down.pending = m_down.pending.subspan(outcome(count, count < 0 && errno == EAGAIN));
    }
  }

  void collect_errors() {
    std::array<char, 4096> buffer{};
    const ssize_t count = finished(
        [&] { return libssh2_channel_read_stderr(m_channel, buffer.data(), buffer.size()); });
    m_errors.append(buffer.data(), outcome(count, true));
    m_errors.erase(0, m_errors.size() - std::min(m_errors.size(), k_max_error_text));
  }

  void await_progress() {
    if (!m_up.pending.empty() && libssh2_channel_window_write(m_channel) > 0) {
      return;  // A read has just taken in the window that the write was waiting for.
    }
    const auto events = [](bool in, bool out) {
      return static_cast<short>((in ? POLLIN : 0) | (out ? POLLOUT : 0));
    };
    std::array watched = {pollfd{m_login.socket(), POLLIN},
                          pollfd{m_local, events(m_up.pending.empty(), !m_down.pending.empty())}};
    poll(watched.data(), watched.size(), -1);
    m_open = (watched[1].revents & POLLHUP) == 0;
  }

  const Libssh2Login& m_login;
  LIBSSH2_CHANNEL* m_channel;
  int m_local;
  Lane m_up;
  Lane m_down;
  std::string m_errors;
  bool m_open = true;
  bool m_moved = false;
};

Task<> fulfil(std::promise<std::optional<std::string>>& promise, Ask ask, std::string prompt,
              QuestionKind kind) {
  promise.set_value(co_await ask(std::move(prompt), kind));
}

BlockingAsk from_another_thread(Ask ask) {
  return [ask = std::move(ask)](const std::string& prompt, QuestionKind kind) {
    const auto answer = std::make_shared<std::promise<std::optional<std::string>>>();
    auto future = answer->get_future();
    post_to_loop([=] { spawn(fulfil(*answer, ask, prompt, kind), answer); });
    return future.get();
  };
}

/// Throws when the connection has ended, saying why.
void serve(const SshLogin& login, const SshConfig& config, const std::vector<HostKey>& known,
           const std::string& command, int local) {
  Libssh2Login ssh(login.destination, config, known, from_another_thread(login.ask));
  // First, so that freeing the session waits for no answer from a dead link.
  const Finally hang_up([&] {
    shutdown(ssh.socket(), SHUT_RDWR);
    libssh2_session_set_blocking(ssh.session(), 1);
  });
  ssh.run();
  LIBSSH2_CHANNEL* channel = libssh2_channel_open_session(ssh.session());
  if (channel == nullptr ||
      libssh2_channel_process_startup(channel, "exec", 4, command.data(),
                                      static_cast<unsigned>(command.size())) != 0) {
    throw ended_error(login.destination, ssh.last_error());
  }
  throw ended_error(login.destination, ChannelPump(ssh, channel, local).run());
}

class Libssh2Transport final : public Transport {
 public:
  explicit Libssh2Transport(std::function<void(int)> work) {
    auto [near, far] = socket_pair();
    m_stream = std::make_shared<AsyncFd>(std::move(near));
    spawn(run(std::move(work), std::move(far), m_end));
  }

  ~Libssh2Transport() override { m_stream->close(); }

  std::shared_ptr<Stream> stream() const override { return m_stream; }

  Task<Error> explain_end() override {
    m_stream->close();
    while (!m_end->error) {
      co_await m_end->known.wait();
    }
    co_return *m_end->error;
  }

 private:
  struct End {
    std::optional<Error> error;
    Event known;
  };

  static Task<> run(std::function<void(int)> work, Fd local, std::shared_ptr<End> end) {
    try {
      const std::function<void()> on_thread = [&] { work(local.get()); };
      co_await offload(on_thread);
    } catch (const std::exception& error) {
      end->error.emplace(problem_of(error), error.what());
    }
    local.close();
    end->known.notify();
  }

  std::shared_ptr<Stream> m_stream;
  std::shared_ptr<End> m_end = std::make_shared<End>();
};

}  // namespace

Task<std::unique_ptr<Transport>> start_libssh2(SshLogin login, std::string command) {
  const SshConfig config = co_await resolve_ssh_config(login);
  if (config.has_proxy) {
    fail(Problem::invalid, "{} needs a jump host or proxy, which libssh2 lacks; {}",
         login.destination,
         login.for_member ? "the gateway has to reach it directly" : "use --transport openssh");
  }
  const std::vector<HostKey> known = co_await find_known_keys(config);
  co_return std::make_unique<Libssh2Transport>(
      std::bind_front(serve, login, config, known, command));
}

}  // namespace gpurun

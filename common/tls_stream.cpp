#include "common/tls_stream.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "common/socket.hpp"

namespace gpurun {

TlsStream::TlsStream(Fd socket, SSL_CTX* context)
    : m_socket(std::move(socket)), m_tls(SSL_new(context), SSL_free) {
  send_without_delay(m_socket.get());
  SSL_set_fd(tls(), m_socket.get());
}

Task<bool> TlsStream::handshake(int (*step)(SSL*), Interval limit) {
  const Alarm alarm(limit, [this] { close(); });
  int result = 0;
  while (socket() >= 0 && (result = step(tls())) != 1) {
    co_await await_progress(result);
  }
  co_return result == 1;
}

Task<bool> TlsStream::spoken_to(Interval limit) {
  const Alarm alarm(limit, [this] { close(); });
  char first = 0;
  bool open = true;
  while (open && SSL_peek(tls(), &first, 1) != 1) {
    open = co_await await_progress(0);
  }
  co_return open;
}

Task<size_t> TlsStream::read_some(std::span<char> buffer) {
  co_await yield();  // A peer that never pauses must not starve the loop.
  size_t total = 0;
  while (socket() >= 0 && total < buffer.size()) {
    size_t count = 0;
    if (SSL_read_ex(tls(), &buffer[total], buffer.size() - total, &count) == 1) {
      total += count;
    } else if (total > 0) {
      ERR_clear_error();
      break;
    } else {
      const bool goes_on = co_await await_progress(0);
      if (!goes_on) {
        break;
      }
    }
  }
  co_return total;
}

Task<bool> TlsStream::write(std::string_view bytes) {
  size_t count = 0;
  bool open = socket() >= 0;
  while (open && SSL_write_ex(tls(), bytes.data(), bytes.size(), &count) != 1) {
    open = co_await await_progress(0);
  }
  co_await yield();
  co_return open;
}

Task<bool> TlsStream::await_progress(int result) {
  const int need = SSL_get_error(tls(), result);
  ERR_clear_error();
  if (need == SSL_ERROR_WANT_READ) {
    co_return co_await m_socket.readable();
  }
  if (need == SSL_ERROR_WANT_WRITE) {
    co_return co_await m_socket.writable();
  }
  if (SSL_is_init_finished(tls()) == 0) {
    close();
  }
  co_return false;
}

}  // namespace gpurun

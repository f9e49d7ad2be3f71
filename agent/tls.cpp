#include "agent/tls.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "common/socket.hpp"
#include "schema/error.hpp"

namespace gpurun {
namespace {

constexpr Interval k_handshake_limit = 5s;

SSL_CTX* make_context() {
  SSL_CTX* context = SSL_CTX_new(TLS_method());
  if (context == nullptr) {
    fail(Problem::system, "cannot set up TLS");
  }
  SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION);
  SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256");
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_read_ahead(context, 1);
  SSL_CTX_set_default_read_buffer_len(context, 64 * k_kib);
  return context;
}

SSL_CTX* shared_context() {
  static SSL_CTX* const context = make_context();
  return context;
}

class TlsStream final : public Stream {
 public:
  using KeyLookup = std::function<std::string(const std::string&)>;

  TlsStream(Fd socket, KeyLookup key_of, std::string identity)
      : m_socket(std::move(socket)),
        m_tls(SSL_new(shared_context()), SSL_free),
        m_key_of(std::move(key_of)),
        m_identity(std::move(identity)) {
    send_without_delay(m_socket.get());
    probe_when_idle(m_socket.get());
    SSL_set_fd(m_tls.get(), m_socket.get());
    SSL_set_app_data(m_tls.get(), this);
    SSL_set_psk_client_callback(m_tls.get(), name_identity);
    SSL_set_psk_server_callback(m_tls.get(), find_identity);
  }

  const std::string& identity() const { return m_identity; }

  Task<bool> handshake(int (*step)(SSL*)) {
    // No authority is trusted, so a server that offers a certificate in place of the key fails.
    // Our own server has none to offer.
    SSL_set_verify(m_tls.get(), step == SSL_connect ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, nullptr);
    const Alarm limit(k_handshake_limit, [this] { close(); });
    int result = 0;
    while (m_socket.get() >= 0 && (result = step(m_tls.get())) != 1) {
      co_await await_progress(result);
    }
    co_return result == 1;
  }

  /// Until the peer has sent something, which is left to be read.
  Task<bool> spoken_to() {
    const Alarm limit(k_handshake_limit, [this] { close(); });
    char first = 0;
    bool open = true;
    while (open && SSL_peek(m_tls.get(), &first, 1) != 1) {
      open = co_await await_progress(0);
    }
    co_return open;
  }

  Task<size_t> read_some(std::span<char> buffer) override {
    co_await yield();  // A peer that never pauses must not starve the loop.
    size_t total = 0;
    while (m_socket.get() >= 0 && total < buffer.size()) {
      size_t count = 0;
      if (SSL_read_ex(m_tls.get(), &buffer[total], buffer.size() - total, &count) == 1) {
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

  Task<bool> write(std::string_view bytes) override {
    size_t count = 0;
    bool open = m_socket.get() >= 0;
    while (open && SSL_write_ex(m_tls.get(), bytes.data(), bytes.size(), &count) != 1) {
      open = co_await await_progress(0);
    }
    co_await yield();
    co_return open;
  }

  void close() override { m_socket.close(); }

 private:
  /// After a call that did not succeed. False if trying again is of no use.
  Task<bool> await_progress(int result) {
    const int need = SSL_get_error(m_tls.get(), result);
    ERR_clear_error();
    if (need == SSL_ERROR_WANT_READ) {
      co_return co_await m_socket.readable();
    }
    if (need == SSL_ERROR_WANT_WRITE) {
      co_return co_await m_socket.writable();
    }
    if (SSL_is_init_finished(m_tls.get()) == 0) {
      close();
    }
    co_return false;
  }

  unsigned copy_key(unsigned char* key, unsigned room) const {
    return static_cast<unsigned>(m_key_of(m_identity).copy(reinterpret_cast<char*>(key), room));
  }

  static unsigned name_identity(SSL* tls, const char* /*hint*/, char* identity,
                                unsigned identity_room, unsigned char* key, unsigned key_room) {
    const auto* self = static_cast<TlsStream*>(SSL_get_app_data(tls));
    identity[self->m_identity.copy(identity, identity_room - 1)] = '\0';
    return self->copy_key(key, key_room);
  }

  static unsigned find_identity(SSL* tls, const char* identity, unsigned char* key,
                                unsigned key_room) {
    auto* self = static_cast<TlsStream*>(SSL_get_app_data(tls));
    self->m_identity = identity;
    return self->copy_key(key, key_room);
  }

  AsyncFd m_socket;
  std::unique_ptr<SSL, void (*)(SSL*)> m_tls;
  KeyLookup m_key_of;
  std::string m_identity;
};

}  // namespace

Task<std::shared_ptr<Stream>> connect_tls(Fd socket, std::string identity, std::string key) {
  const auto stream = std::make_shared<TlsStream>(
      std::move(socket), [key = std::move(key)](const std::string& /*identity*/) { return key; },
      std::move(identity));
  const bool connected = co_await stream->handshake(SSL_connect);
  co_return connected ? stream : nullptr;
}

Task<AcceptedTls> accept_tls(Fd socket, std::function<std::string(const std::string&)> key_of) {
  const auto stream = std::make_shared<TlsStream>(std::move(socket), std::move(key_of), "");
  AcceptedTls accepted;
  bool connected = co_await stream->handshake(SSL_accept);
  if (connected) {
    connected = co_await stream->spoken_to();
  }
  if (connected) {
    accepted.stream = stream;
    accepted.identity = stream->identity();
  }
  co_return accepted;
}

}  // namespace gpurun

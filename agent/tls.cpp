#include "agent/tls.hpp"

#include <openssl/ssl.h>

#include "common/socket.hpp"
#include "common/tls_stream.hpp"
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

class KeyedStream final : public TlsStream {
 public:
  using KeyLookup = std::function<std::string(const std::string&)>;

  KeyedStream(Fd connection, KeyLookup key_of, std::string identity)
      : TlsStream(std::move(connection), shared_context()),
        m_key_of(std::move(key_of)),
        m_identity(std::move(identity)) {
    probe_when_idle(socket());
    SSL_set_app_data(tls(), this);
    SSL_set_psk_client_callback(tls(), name_identity);
    SSL_set_psk_server_callback(tls(), find_identity);
  }

  const std::string& identity() const { return m_identity; }

 private:
  unsigned copy_key(unsigned char* key, unsigned room) const {
    return static_cast<unsigned>(m_key_of(m_identity).copy(reinterpret_cast<char*>(key), room));
  }

  static unsigned name_identity(SSL* tls, const char* /*hint*/, char* identity,
                                unsigned identity_room, unsigned char* key, unsigned key_room) {
    const auto* self = static_cast<KeyedStream*>(SSL_get_app_data(tls));
    identity[self->m_identity.copy(identity, identity_room - 1)] = '\0';
    return self->copy_key(key, key_room);
  }

  static unsigned find_identity(SSL* tls, const char* identity, unsigned char* key,
                                unsigned key_room) {
    auto* self = static_cast<KeyedStream*>(SSL_get_app_data(tls));
    self->m_identity = identity;
    return self->copy_key(key, key_room);
  }

  KeyLookup m_key_of;
  std::string m_identity;
};

}  // namespace

Task<std::shared_ptr<Stream>> connect_tls(Fd socket, std::string identity, std::string key) {
  const auto stream = std::make_shared<KeyedStream>(
      std::move(socket), [key = std::move(key)](const std::string& /*identity*/) { return key; },
      std::move(identity));
  // No authority is trusted, so a server that offers a certificate in place of the key fails.
  SSL_set_verify(stream->tls(), SSL_VERIFY_PEER, nullptr);
  const bool connected = co_await stream->handshake(SSL_connect, k_handshake_limit);
  co_return connected ? stream : nullptr;
}

Task<AcceptedTls> accept_tls(Fd socket, std::function<std::string(const std::string&)> key_of) {
  const auto stream = std::make_shared<KeyedStream>(std::move(socket), std::move(key_of), "");
  AcceptedTls accepted;
  bool connected = co_await stream->handshake(SSL_accept, k_handshake_limit);
  if (connected) {
    connected = co_await stream->spoken_to(k_handshake_limit);
  }
  if (connected) {
    accepted.stream = stream;
    accepted.identity = stream->identity();
  }
  co_return accepted;
}

}  // namespace gpurun

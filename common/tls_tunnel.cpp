#include "common/tls_tunnel.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "common/socket.hpp"
#include "common/tls_stream.hpp"
#include "schema/error.hpp"

namespace gpurun {
namespace {

constexpr Interval k_tunnel_handshake_limit = 10s;

std::string openssl_complaint() {
  const auto code = ERR_get_error();
  ERR_clear_error();
  const char* reason = ERR_reason_error_string(code);
  return reason != nullptr ? reason : describe_errno(ERR_GET_REASON(code));
}

TlsContext new_context() {
  TlsContext context(SSL_CTX_new(TLS_method()), SSL_CTX_free);
  if (!context) {
    fail(Problem::system, "cannot set up TLS: {}", openssl_complaint());
  }
  SSL_CTX_set_min_proto_version(context.get(), TLS1_3_VERSION);
  SSL_CTX_set_num_tickets(context.get(), 0);
  SSL_CTX_set_read_ahead(context.get(), 1);
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS);
  return context;
}

/// A laptop's clock may be hours behind a certificate that was issued today.
int allow_for_slow_clock(int verified, X509_STORE_CTX* check) {
  return verified != 0 || X509_STORE_CTX_get_error(check) == X509_V_ERR_CERT_NOT_YET_VALID ? 1 : 0;
}

Fd start_carrying(const std::shared_ptr<Stream>& remote) {
  auto [near, far] = socket_pair();
  spawn(join_streams(remote, std::make_shared<AsyncFd>(std::move(far))));
  return std::move(near);
}

}  // namespace

TlsContext server_context(const Path& certificate, const Path& key) {
  TlsContext context = new_context();
  SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(context.get(), certificate.c_str()) != 1) {
    fail(Problem::invalid, "cannot use the certificate {} ({}); it must be readable, and PEM",
         certificate, openssl_complaint());
  }
  if (SSL_CTX_use_PrivateKey_file(context.get(), key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context.get()) != 1) {
    fail(Problem::invalid,
         "cannot use the key {} ({}); it must be the certificate's, in PEM, with no passphrase",
         key, openssl_complaint());
  }
  return context;
}

TlsContext client_context(const std::optional<Path>& trusted) {
  // The system's openssl.cnf is written for its own OpenSSL, and the client has another inside.
  OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, nullptr);
  TlsContext context = new_context();
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, allow_for_slow_clock);
  if (!trusted) {
    // Looked up by name, when needed: OpenSSL 3.0 is slow to read the whole bundle.
    SSL_CTX_load_verify_dir(context.get(), "/etc/ssl/certs");
  } else if (SSL_CTX_load_verify_file(context.get(), trusted->c_str()) != 1) {
    fail(Problem::invalid, "cannot read certificates from {} ({}); it must be a PEM file", *trusted,
         openssl_complaint());
  }
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context.get()), X509_V_FLAG_PARTIAL_CHAIN);
  return context;
}

Task<Fd> accept_tunnel(TlsContext context, Fd socket) {
  const auto stream = std::make_shared<TlsStream>(std::move(socket), context.get());
  const bool connected = co_await stream->handshake(SSL_accept, k_tunnel_handshake_limit);
  co_return connected ? start_carrying(stream) : Fd();
}

Task<Fd> connect_tunnel(TlsContext context, Fd socket, std::string host) {
  const auto stream = std::make_shared<TlsStream>(std::move(socket), context.get());
  SSL_set1_host(stream->tls(), host.c_str());
  SSL_set_tlsext_host_name(stream->tls(), host.c_str());
  const bool connected = co_await stream->handshake(SSL_connect, k_tunnel_handshake_limit);
  if (connected) {
    co_return start_carrying(stream);
  }
  const long verdict = SSL_get_verify_result(stream->tls());
  if (verdict != X509_V_OK) {
    throw Error(Problem::unauthorized, X509_verify_cert_error_string(verdict));
  }
  fail(Problem::unreachable, "it does not answer in TLS 1.3");
}

}  // namespace gpurun

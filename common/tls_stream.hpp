// A byte stream over TLS. How the two ends know each other is set on the OpenSSL context.
#pragma once

#include "common/async_fd.hpp"

struct ssl_st;
struct ssl_ctx_st;

namespace gpurun {

class TlsStream : public Stream {
 public:
  TlsStream(Fd socket, ssl_ctx_st* context);

  ssl_st* tls() const { return m_tls.get(); }
  int socket() const { return m_socket.get(); }

  /// `step` is SSL_connect or SSL_accept.
  Task<bool> handshake(int (*step)(ssl_st*), Interval limit);
  /// Until the peer has sent something, which is left to be read.
  Task<bool> spoken_to(Interval limit);

  Task<size_t> read_some(std::span<char> buffer) override;
  Task<bool> write(std::string_view bytes) override;
  void close() override { m_socket.close(); }

 private:
  /// After a call that did not succeed. False if trying again is of no use.
  Task<bool> await_progress(int result);

  AsyncFd m_socket;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> m_tls;
};

}  // namespace gpurun

// TLS with certificates, between a client and a group's gateway. Each end gets a plain local
// socket whose bytes are carried over TLS, so that HTTP is compiled for one kind of socket only.
#pragma once

#include "common/async.hpp"
#include "common/fd.hpp"

struct ssl_ctx_st;

namespace gpurun {

using TlsContext = std::shared_ptr<ssl_ctx_st>;

/// Both files are PEM; the first may hold a chain.
TlsContext server_context(const Path& certificate, const Path& key);
/// Trusts the certificates in that PEM file alone, or else the system's authorities.
TlsContext client_context(const std::optional<Path>& trusted);

/// An empty Fd if the handshake fails or takes too long.
Task<Fd> accept_tunnel(TlsContext context, Fd socket);
/// Throws Problem::unauthorized unless the other end proves to be `host`, and
/// Problem::unreachable if it speaks no TLS; the message is the bare cause.
Task<Fd> connect_tunnel(TlsContext context, Fd socket, std::string host);

}  // namespace gpurun

// Unix and TCP sockets. Addresses are numeric: the static agent cannot look names up.
#pragma once

#include <sys/types.h>

#include "common/async_fd.hpp"

namespace gpurun {

/// Replaces a socket file that is already there.
Fd listen_unix(const Path& path);
/// An empty Fd if nobody listens.
Fd connect_unix(const Path& path);
std::pair<Fd, Fd> socket_pair();
/// The user at the other end of a Unix socket.
std::optional<uid_t> peer_user(int socket);

enum class Reach { loopback, everywhere };

/// On a port that the system picks.
Fd listen_tcp(Reach reach);
uint16_t port_of(int socket);
/// Starts to connect; the first read or write tells how it went. Empty if it cannot even start.
Fd start_connecting(const std::string& address, uint16_t port);
/// No delay for small writes, and a dead peer is noticed within about 15 s.
void tune_for_latency(int socket);

/// An empty Fd once the listener is closed.
Task<Fd> accept_next(AsyncFd& listener);

}  // namespace gpurun

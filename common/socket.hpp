// Unix and TCP sockets. Addresses are numeric: the static agent cannot look names up.
#pragma once

#include <sys/socket.h>

#include "common/async_fd.hpp"

namespace gpurun {

template <class Value>
void set_option(int socket, int level, int name, const Value& value) {
  setsockopt(socket, level, name, &value, sizeof value);
}

/// Replaces a socket file that is already there.
Fd listen_unix(const Path& path);
/// An empty Fd if nobody listens.
Fd connect_unix(const Path& path);
std::pair<Fd, Fd> socket_pair();
/// The user at the other end of a Unix socket.
std::optional<uid_t> peer_user(int socket);

enum class Reach { loopback, everywhere };

/// `name` is for the error message. Throws Problem::conflict if the port is taken.
Fd listen_tcp(const sockaddr& address, socklen_t size, std::string_view name);
/// Port 0 is one that the system picks.
Fd listen_tcp(Reach reach, uint16_t port = 0);
uint16_t port_of(int socket);
/// Starts to connect; the first read or write tells how it went. Empty if it cannot even start.
Fd start_connecting(const std::string& address, uint16_t port);
bool is_connected(int socket);
void send_without_delay(int socket);
/// A dead peer is then noticed within about 15 s.
void probe_when_idle(int socket);

/// The next connection; empty once the listener is closed.
Task<Fd> accept_one(AsyncFd& listener);
/// Calls `take` with each connection, until the listener is closed.
Task<> accept_all(std::shared_ptr<AsyncFd> listener, std::function<void(Fd)> take);

}  // namespace gpurun

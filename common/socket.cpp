#include "common/socket.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>

#include "schema/error.hpp"

namespace gpurun {
namespace {

Fd make_socket(int family, int flags = 0) {
  Fd result(socket(family, SOCK_STREAM | SOCK_CLOEXEC | flags, 0));
  if (!result) {
    fail_errno("cannot make a socket");
  }
  return result;
}

/// Calls bind() or connect(). The address goes through the open folder, because a socket's path
/// may have only 107 bytes.
bool use_unix_address(int socket, const Path& path, decltype(::connect)* operation) {
  const Fd folder = try_open_file(path.parent_path(), O_PATH | O_DIRECTORY);
  sockaddr_un address{.sun_family = AF_UNIX};
  formatted("/proc/self/fd/{}/{}", folder.get(), path.filename())
      .copy(address.sun_path, sizeof address.sun_path - 1);
  return folder && operation(socket, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0;
}

}  // namespace

Fd listen_unix(const Path& path) {
  Fd listener = make_socket(AF_UNIX);
  unlink(path.c_str());
  if (!use_unix_address(listener.get(), path, ::bind) || listen(listener.get(), SOMAXCONN) != 0) {
    fail_errno("cannot listen on {}", path);
  }
  return listener;
}

Fd connect_unix(const Path& path) {
  Fd connection = make_socket(AF_UNIX);
  return use_unix_address(connection.get(), path, ::connect) ? std::move(connection) : Fd();
}

std::pair<Fd, Fd> socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    fail_errno("cannot make a socket pair");
  }
  return {Fd(ends[0]), Fd(ends[1])};
}

std::optional<uid_t> peer_user(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
    return std::nullopt;
  }
  return peer.uid;
}

Fd listen_tcp(const sockaddr& address, socklen_t size, std::string_view name) {
  Fd listener = make_socket(address.sa_family);
  // With this option, the system might pick a port that another process has bound with it too.
  const bool names_port = reinterpret_cast<const sockaddr_in&>(address).sin_port != 0;
  set_option(listener.get(), SOL_SOCKET, SO_REUSEADDR, names_port ? 1 : 0);
  if (bind(listener.get(), &address, size) != 0 || listen(listener.get(), SOMAXCONN) != 0) {
    if (errno == EADDRINUSE && names_port) {
      fail(Problem::conflict, "{} is in use; end what listens there, or name another", name);
    }
    fail_errno("cannot listen on {}", name);
  }
  return listener;
}

Fd listen_tcp(Reach reach, uint16_t port) {
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port)};
  address.sin_addr.s_addr = htonl(reach == Reach::loopback ? INADDR_LOOPBACK : INADDR_ANY);
  return listen_tcp(reinterpret_cast<sockaddr&>(address), sizeof address,
                    port == 0 ? "a TCP port" : formatted("port {}", port));
}

uint16_t port_of(int socket) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin_port);
}

Fd start_connecting(const std::string& address, uint16_t port) {
  Fd connection = make_socket(AF_INET, SOCK_NONBLOCK);
  sockaddr_in peer{.sin_family = AF_INET, .sin_port = htons(port)};
  const bool started =
      inet_pton(AF_INET, address.c_str(), &peer.sin_addr) == 1 &&
      (connect(connection.get(), reinterpret_cast<sockaddr*>(&peer), sizeof peer) == 0 ||
       errno == EINPROGRESS);
  return started ? std::move(connection) : Fd();
}

bool is_connected(int socket) {
  sockaddr_in peer{};
  socklen_t size = sizeof peer;
  return getpeername(socket, reinterpret_cast<sockaddr*>(&peer), &size) == 0;
}

void send_without_delay(int socket) {
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
}

void probe_when_idle(int socket) {
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 5);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 3);
  // Probes are sent only while nothing else is unacknowledged; this limit holds either way.
  set_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, 15'000);
}

Task<Fd> accept_one(AsyncFd& listener) {
  while (listener.get() >= 0) {
    if (Fd connection{accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
      co_return connection;
    }
    if (errno == EAGAIN) {
      co_await listener.readable();
    } else {
      co_await sleep_for(100ms);  // Out of descriptors, most likely: some will be closed.
    }
  }
  co_return Fd();
}

Task<> accept_all(std::shared_ptr<AsyncFd> listener, std::function<void(Fd)> take) {
  while (true) {
    Fd connection = co_await accept_one(*listener);
    if (!connection) {
      co_return;
    }
    take(std::move(connection));
  }
}

}  // namespace gpurun

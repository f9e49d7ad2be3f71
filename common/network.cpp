#include "common/network.hpp"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "common/socket.hpp"
#include "schema/error.hpp"

namespace gpurun {
namespace {

using Addresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

Addresses look_up(const Endpoint& endpoint) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error =
          getaddrinfo(endpoint.host.c_str(), endpoint.port.c_str(), &wanted, &found)) {
    fail(Problem::unreachable, "{}: {}", endpoint.host, gai_strerror(error));
  }
  return {found, freeaddrinfo};
}

}  // namespace

Endpoint Endpoint::parse(const std::string& text, std::string_view default_port) {
  const size_t colon = text.ends_with(']') ? std::string::npos : text.rfind(':');
  Endpoint endpoint{text.substr(0, colon), colon == std::string::npos ? std::string(default_port)
                                                                      : text.substr(colon + 1)};
  const bool is_ipv6 = endpoint.host.starts_with('[') && endpoint.host.ends_with(']');
  if (is_ipv6) {
    endpoint.host = endpoint.host.substr(1, endpoint.host.size() - 2);
  }
  if (!is_word(endpoint.host, is_ipv6 ? ":." : "_-.") ||
      !std::in_range<uint16_t>(parse_integer(endpoint.port).value_or(-1))) {
    fail(Problem::invalid, "'{}' is not HOST:PORT, as in lab.example.org:8443 or [::1]:8443", text);
  }
  return endpoint;
}

std::string Endpoint::text() const {
  return contains(host, ":") ? formatted("[{}]:{}", host, port) : formatted("{}:{}", host, port);
}

bool Endpoint::is_loopback() const {
  in_addr address{};
  return host == "localhost" || host == "::1" ||
         (host.starts_with("127.") && inet_pton(AF_INET, host.c_str(), &address) == 1);
}

GatewayUrl GatewayUrl::parse(const std::string& text) {
  const std::string whole = lowercase(contains(text, "://") ? text : "https://" + text);
  const Strings parts = words(whole, "/");
  if (parts.size() != 2 || (parts[0] != "https:" && parts[0] != "http:")) {
    fail(Problem::invalid, "'{}' is not a gateway's address, such as https://lab.example.org:8443",
         text);
  }
  const bool secure = parts[0] == "https:";
  GatewayUrl url{secure, Endpoint::parse(parts[1], secure ? "443" : "80")};
  if (!secure && !url.endpoint.is_loopback()) {
    fail(Problem::invalid, "{} would carry tokens and jobs in the clear; use https://", text);
  }
  return url;
}

std::string GatewayUrl::text() const {
  return formatted("{}://{}", secure ? "https" : "http", endpoint.text());
}

Fd connect_to(const Endpoint& endpoint) {
  constexpr timeval k_connect_timeout{.tv_sec = 15};
  const Addresses addresses = look_up(endpoint);
  int error = 0;
  for (const addrinfo* address = addresses.get(); address != nullptr; address = address->ai_next) {
    Fd connection(socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    set_option(connection.get(), SOL_SOCKET, SO_SNDTIMEO, k_connect_timeout);
    if (connect(connection.get(), address->ai_addr, address->ai_addrlen) == 0) {
      send_without_delay(connection.get());
      return connection;
    }
    error = errno == EINPROGRESS ? ETIMEDOUT : errno;
  }
  fail(Problem::unreachable, "{} port {}: {}", endpoint.host, endpoint.port, describe_errno(error));
}

Fd listen_at(const Endpoint& endpoint) {
  const Addresses address = look_up(endpoint);
  return listen_tcp(*address->ai_addr, address->ai_addrlen, endpoint.text());
}

std::string peer_address(int socket) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  std::array<char, NI_MAXHOST> host{};
  if (getpeername(socket, address, &size) == 0) {
    getnameinfo(address, size, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST);
  }
  return replace_all(host.data(), "::ffff:", "");
}

void probe_patiently(int socket) {
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, 3);
}

}  // namespace gpurun

#include "agent/relay/direct_listener.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>

#include "agent/tls.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

/// Strangers on a login node's open port cost at most this many descriptors.
constexpr size_t k_max_handshakes = 128;
constexpr size_t k_key_bytes = 24;

/// A login node has several networks, and only the node can tell which it shares.
Strings own_addresses() {
  Strings addresses;
  ifaddrs* interfaces = nullptr;
  if (getifaddrs(&interfaces) != 0) {
    return addresses;
  }
  for (const ifaddrs* entry = interfaces; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr != nullptr && entry->ifa_addr->sa_family == AF_INET &&
        (entry->ifa_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP) {
      addresses.emplace_back(inet_ntoa(reinterpret_cast<sockaddr_in*>(entry->ifa_addr)->sin_addr));
    }
  }
  freeifaddrs(interfaces);
  return addresses;
}

std::string local_address(int socket) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size);
  return inet_ntoa(address.sin_addr);
}

}  // namespace

Dial DirectListener::admit(const std::string& identity, Take take) {
  if (!m_listener) {
    try {
      m_listener = std::make_shared<AsyncFd>(listen_tcp(m_reach));
    } catch (const Error&) {
      return {};  // The site allows no ports; the journal will do.
    }
    spawn(accept_all(m_listener, [this](Fd socket) {
      if (m_handshakes < k_max_handshakes) {
        ++m_handshakes;
        spawn(greet(std::move(socket)));
      }
    }));
  }
  Dial dial{
      .host = host_name(), .port = port_of(m_listener->get()), .key = random_hex(k_key_bytes)};
  if (m_reach == Reach::everywhere) {
    dial.addresses = own_addresses();
  }
  m_guests[identity] = {dial.key, std::move(take)};
  return dial;
}

void DirectListener::dismiss(const std::string& identity) {
  m_guests.erase(identity);
  if (m_guests.empty() && m_listener) {
    std::exchange(m_listener, nullptr)->close();
  }
}

std::optional<std::string> DirectListener::address_used_by(const std::string& identity) const {
  const auto guest = m_guests.find(identity);
  return guest == m_guests.end() ? std::nullopt : guest->second.address;
}

Task<> DirectListener::greet(Fd socket) {
  const Finally done([this] { --m_handshakes; });
  const std::function<std::string(const std::string&)> key_of = [this](const std::string& name) {
    const auto guest = m_guests.find(name);
    return guest == m_guests.end() ? "" : guest->second.key;
  };
  const std::string address = local_address(socket.get());
  const AcceptedTls accepted = co_await accept_tls(std::move(socket), key_of);
  if (const auto guest = m_guests.find(accepted.identity); guest != m_guests.end()) {
    guest->second.address = address;
    guest->second.take(accepted.stream);
  }
}

}  // namespace gpurun

#pragma once

#include <sys/types.h>

#include <optional>

namespace gpurun {

/// The user at the other end of an IPv4 connection; nothing unless that end is on this machine.
std::optional<uid_t> tcp_peer_user(int socket);

}  // namespace gpurun

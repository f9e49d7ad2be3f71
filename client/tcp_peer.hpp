#pragma once

#include <sys/types.h>

#include <optional>

namespace gpurun {

/// The user at the other end of an IPv4 connection; nothing unless that end is on this machine.
std::optional<uid_t> tcp_peer_user(int socket);
/// This user, or root: it could take any process over, and WSL passes Windows's connections on as
/// root.
bool is_trusted_user(uid_t user);

}  // namespace gpurun

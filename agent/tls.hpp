// TLS 1.3 with a pre-shared key and no certificates: knowing the key is the only way in, for
// either end.
#pragma once

#include "common/async_fd.hpp"

namespace gpurun {

/// Null if the handshake fails or takes too long.
Task<std::shared_ptr<Stream>> connect_tls(Fd socket, std::string identity, std::string key);

struct AcceptedTls {
  /// Null if the handshake fails or takes too long.
  std::shared_ptr<Stream> stream;
  std::string identity;
};

/// `key_of` gives an empty key for an identity that it does not know. Succeeds only once the client
/// speaks: it may have connected by several routes, and uses one.
Task<AcceptedTls> accept_tls(Fd socket, std::function<std::string(const std::string&)> key_of);

}  // namespace gpurun

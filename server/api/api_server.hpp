// Takes connections, checks who is calling, and hands each request to its route.
#pragma once

#include "server/gateway.hpp"

namespace gpurun {

enum class Entrance {
  socket,  ///< For the user who owns the gateway.
  port,    ///< For whoever has the token.
};

void serve_api(Gateway& gateway, Fd listener, Entrance entrance);

}  // namespace gpurun

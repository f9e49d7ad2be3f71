// Getting a hold.
#pragma once

#include "client/invocation.hpp"

namespace gpurun {

/// One that has what the invocation asks for, once it is granted; it may be one that exists.
Task<Hold> take_hold(GatewayClient& gateway, const Invocation& invocation);

}  // namespace gpurun

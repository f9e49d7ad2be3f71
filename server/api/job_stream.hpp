// A job's output and state as they happen, and its stdin, over a WebSocket.
#pragma once

#include "server/api/call.hpp"

namespace gpurun {

Task<> stream_job(Call& call);

}  // namespace gpurun

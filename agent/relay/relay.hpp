// The relay: the gateway's hands on the login node. It keeps no state, and ends with its link.
#pragma once

#include "common/async.hpp"

namespace gpurun {

/// Serves the link on stdin and stdout.
Task<int> run_relay();

}  // namespace gpurun

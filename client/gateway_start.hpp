// Reaches the user's gateway, starting it if need be.
#pragma once

#include "common/async.hpp"
#include "common/fd.hpp"
#include "common/home.hpp"

namespace gpurun {

/// An empty Fd if none is running. Throws if another user's process answers.
Fd connect_if_running(const Home& home);
Task<Fd> connect_or_start(const Home& home);

}  // namespace gpurun

// From an admitted request to the code that answers it.
#pragma once

#include "server/api/call.hpp"

namespace gpurun {

/// Throws Problem::not_found.
const Route& route_for(Call& call);

}  // namespace gpurun

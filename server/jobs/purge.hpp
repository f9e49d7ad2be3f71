// Removes all that gpurun has put at a site.
#pragma once

#include "schema/group.hpp"
#include "server/gateway.hpp"

namespace gpurun {

/// Throws Problem::conflict, naming them, if results or other gateways' jobs would be lost, unless
/// `force` is set.
Task<Purged> purge_site(Gateway& gateway, std::string name, bool force);

}  // namespace gpurun

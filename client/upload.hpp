// Sends the gateway the blobs that it has asked for.
#pragma once

#include "client/package.hpp"

namespace gpurun {

/// To a gateway on this machine, where copying is quicker than compressing.
Task<> upload_whole(GatewayClient& gateway, BlobSources sources);

/// Over a network: compressed, as deltas from what was sent before, and from where an interrupted
/// upload stopped.
Task<> upload_changes(GatewayClient& gateway, const JobSpec& spec, BlobSources sources);

}  // namespace gpurun

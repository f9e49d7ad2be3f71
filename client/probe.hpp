// Looks at a site's GPU nodes, by running an empty job on each kind.
#pragma once

#include "client/gateway_client.hpp"

namespace gpurun {

/// The site that is named, or else the one that a job would go to.
Task<std::string> site_or_default(GatewayClient& gateway, std::optional<std::string> name);

/// Probes the kinds that the site and resources of `request` allow, all at once, and returns what
/// is known of them afterwards. Throws if none could be probed.
Task<NodeList> probe_nodes(GatewayClient& gateway, JobSpec request);

}  // namespace gpurun

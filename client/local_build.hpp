// The laptop's own nvcc.
#pragma once

#include "client/gateway_client.hpp"
#include "common/fit/build_flags.hpp"

namespace gpurun {

struct LocalNvcc {
  Path path;
  Version version;
  std::string banner;

  Compiler compiler() const;
};

/// The one on the PATH, if it works.
Task<std::optional<LocalNvcc>> find_local_nvcc();

/// Its version, remembered between commands: asking it takes longer than a job in a hold.
Task<std::optional<std::string>> local_nvcc_version(const Home& home);

/// The kinds of node that a job with this site and these resources may land on.
Task<NodeList> nodes_for(GatewayClient& gateway, const JobSpec& spec);

/// Compiles `spec.build` with the flags that fit the site, and returns the program. Nothing if
/// this machine cannot serve the site, so that the node has to. Throws if it does not compile.
Task<std::optional<Path>> build_locally(const JobSpec& spec, GatewayClient& gateway);

}  // namespace gpurun

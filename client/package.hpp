// The files that travel with a job, and where on this machine each is read from.
#pragma once

#include "client/gateway_client.hpp"

namespace gpurun {

class Package {
 public:
  /// From `offset` on. The file stays open, so a rebuild meanwhile cannot mix two versions.
  Blob add_file(Fd file, uint64_t offset = 0);
  Blob add_bytes(std::string bytes);

  /// Sends those that the gateway has asked for.
  Task<> upload(GatewayClient& gateway, Strings hashes) const;

 private:
  struct Source {
    Blob blob;
    Fd file;
    uint64_t offset = 0;
    std::string bytes;
  };

  std::map<std::string, Source> m_sources;
};

/// Replaces `spec.program`, as typed, by its name in the job's folder, and adds the file.
/// Throws, with the next step, if it is nothing that a node could run.
void package_program(JobSpec& spec, Package& package);

}  // namespace gpurun

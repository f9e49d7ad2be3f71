// Brings a job's results into the user's folder, and says what came and what stayed.
#pragma once

#include "client/gateway_client.hpp"

namespace gpurun {

/// How much comes back by itself when an attached job ends.
constexpr uint64_t k_automatic_fetch_limit = k_gib;

struct FetchOptions {
  /// Default: the folder that the job was submitted from.
  std::optional<Path> folder;
  /// Default: the job's own --out.
  Strings patterns;
  uint64_t limit = UINT64_MAX;
};

struct FetchReport {
  std::string folder;
  /// Below that folder.
  Strings fetched;
  /// Below the job's folder at the site.
  Strings remaining;
  std::optional<std::string> site_folder;
};
BOOST_DESCRIBE_STRUCT(FetchReport, (), (folder, fetched, remaining, site_folder))

Task<FetchReport> fetch_results(GatewayClient& gateway, const Job& job, FetchOptions options);

}  // namespace gpurun

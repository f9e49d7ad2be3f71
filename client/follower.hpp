// Follows a job: its output to ours, and its changes to whoever is interested. If the gateway
// dies, it is started again and the stream goes on from the same byte.
#pragma once

#include "client/gateway_client.hpp"

namespace gpurun {

struct FollowOptions {
  bool show_output = false;
  /// False: only the output that there is now.
  bool until_end = true;
  /// Counts as the job's client.
  bool as_owner = false;
  bool feed_stdin = false;
  /// The job has a full terminal, for which ours stands once it runs.
  bool full_terminal = false;
  /// Hears each change; returns false to stop following.
  std::function<bool(const Job&)> on_update;
};

/// Returns the job as last heard of. Throws OutputClosed if our output is no longer read.
Task<Job> follow_job(const GatewayClient& gateway, std::string id, FollowOptions options);

struct OutputClosed : std::exception {};

}  // namespace gpurun

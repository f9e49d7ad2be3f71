// The client's part in a job that runs under a profiler.
#pragma once

#include "client/invocation.hpp"

namespace gpurun {

/// --profile, --sanitize and --tool-arg. With none of them, `spec` stays as it is.
void apply_profile_options(const Invocation& invocation, JobSpec& spec, Package& package);

/// The summary, on stderr, if the job has one.
Task<> tell_profile(GatewayClient& gateway, const Job& job);

}  // namespace gpurun

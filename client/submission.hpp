// Hands a job to the gateway, and stays with it as its terminal.
#pragma once

#include "client/invocation.hpp"
#include "client/package.hpp"

namespace gpurun {

/// Uploads what the gateway lacks, and logs in if need be.
Task<Job> submit_job(GatewayClient& gateway, const JobSpec& spec, const Package& package);

/// Shows the job's output, passes stdin and Ctrl-C on, and returns it once it has ended.
Task<Job> attend_job(GatewayClient& gateway, std::string id, bool full_terminal);

/// As its client, but with no input and no output shown.
Task<Job> await_own_job(const GatewayClient& gateway, std::string id);

/// Until the scheduler has the job, or it has ended.
Task<Job> await_queued(GatewayClient& gateway, std::string id);

/// A job that never reached the scheduler leaves no trace.
Task<> forget_if_refused(GatewayClient& gateway, const Job& job);

}  // namespace gpurun

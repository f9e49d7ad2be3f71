// From what the user typed to a job that has ended, with its results back.
#pragma once

#include "client/invocation.hpp"

namespace gpurun {

/// Stays with a job that was accepted, and returns it once it has ended.
using Attend = std::function<Task<Job>(GatewayClient&, const JobSpec&, const std::string& id)>;

/// With no `attend`, this process is the job's terminal.
Task<int> launch_program(const Invocation& invocation, Attachment attachment, Attend attend = {});

}  // namespace gpurun

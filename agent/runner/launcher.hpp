// Starts a job's commands, through the site's launch wrapper if it has one.
#pragma once

#include "agent/allocation_folder.hpp"
#include "common/process.hpp"
#include "schema/journal.hpp"

namespace gpurun {

/// `command` as it has to be started. A wrapper such as `docker run` is given the agent to run,
/// which reads the command and the job's variables from a private file: a wrapper passes no
/// environment on, and its command line is there for all to see.
Command wrapped(Command command, const StartJob& order, const AllocationFolder& allocation);

/// The other half: `gpurun-agent launch FILE`. It stays as the command's parent, to kill it after a
/// SIGTERM that it ignores: the runner's SIGKILL would reach only Docker's client.
Task<int> launch_from_file(Path file);

}  // namespace gpurun

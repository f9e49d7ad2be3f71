// Slurm gives a job the same reason whether others use up a shared limit, such as GPUs for each
// user, or it asks for more than the whole limit. Only the numbers tell the two apart.
#pragma once

#include "schema/text.hpp"

namespace gpurun {

std::vector<Strings> slurm_limit_commands(const std::string& id, const std::string& user,
                                          const Strings& query_args);

/// From their outputs: a limit that the job exceeds with no other running. In doubt, nothing.
std::optional<std::string> limit_exceeded_alone(const Strings& outputs);

}  // namespace gpurun

// Reads the command line, by the table of commands. The only place that includes CLI11.
#pragma once

#include "client/invocation.hpp"

namespace gpurun {

/// Nothing if it only had to print help or the version. Throws Problem::invalid.
std::optional<Invocation> parse_command_line(const Strings& arguments);

}  // namespace gpurun

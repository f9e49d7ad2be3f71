// Starts the user's shell in a login so that the names of the gdbservers keep meaning the
// stand-ins. Start-up files and modules put a toolkit first on the PATH, and its own gdbserver
// would listen on the node, for any user.
#pragma once

#include "common/process.hpp"

namespace gpurun {

/// Files in `folder` that define those names, and then read the user's own.
void write_start_up_files(const Path& folder, const Path& stand_ins);

/// A shell that reads them: interactive, or for one line.
Command user_shell(const Path& folder, Environment environment,
                   const std::optional<std::string>& line);

}  // namespace gpurun

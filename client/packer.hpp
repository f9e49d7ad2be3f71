// Works out what a job consists of: its program, its other files, and the libraries that they need.
#pragma once

#include "client/folder/selection.hpp"
#include "client/package.hpp"

namespace gpurun {

struct PackOptions {
  /// --in
  Strings inputs;
  Strings nvcc_args;
  bool bare = false;
};

/// Replaces the program and its arguments, as typed, by what they are in the job's folder, and
/// fills in the files and needs. A source file is compiled here if that can serve the site. Throws,
/// with the next step, if it is nothing that a node could run.
Task<Selection> pack_job(JobSpec& spec, const PackOptions& options, GatewayClient& gateway,
                         Package& package);

/// A bare name is looked for in this folder, and then as a shell would. Throws if there is none.
Path locate_program(const std::string& typed);

/// Throws unless it is a Linux program, a library if `or_library`, or else a script.
void require_linux_program(const Path& path, bool or_library);

}  // namespace gpurun

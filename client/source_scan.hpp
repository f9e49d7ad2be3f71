// Finds the files that a .cu file needs in order to compile somewhere else. No compiler is asked,
// since there may be none here.
#pragma once

#include "client/package.hpp"

namespace gpurun {

bool is_cuda_source(const Path& file);

/// Follows #include through the source's folder and the -I folders, and links the toolkit's
/// libraries whose headers it meets. `nvcc_args` may name further sources.
SourceBuild scan_sources(const Path& source, const Strings& nvcc_args, Package& package);

}  // namespace gpurun

// Calling nvcc, on the laptop and on the node alike.
#pragma once

#include "common/fit/version.hpp"
#include "schema/job.hpp"

namespace gpurun {

/// From the output of `nvcc --version`.
std::optional<Version> nvcc_version_in(std::string_view banner);

/// What in an option or a variable's value may be a path: all of `a,b`, `a:b`, `-x=a` and `-Ia`.
Strings paths_within(std::string_view text);

/// A folder or a file that the user may edit between two builds; not a compiler.
bool is_editable(const Path& path);

/// `facts`, and the variables that change what nvcc makes. Never the same twice if one of those
/// names something editable.
Strings compiler_identity(Strings facts, const Environment& environment);

/// To be run in the build's folder. `targets` give way to any that the user has named.
Strings nvcc_command(const std::string& nvcc, const SourceBuild& build, const Strings& targets,
                     const Path& output);

}  // namespace gpurun

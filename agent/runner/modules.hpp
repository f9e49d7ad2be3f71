// Loading modules, under Environment Modules and Lmod alike.
#pragma once

#include "agent/login_shell.hpp"

namespace gpurun {

/// Whether `module load name` had its effect. Its status and messages say nothing: a failed load
/// may exit 0, and a good one may write to stderr.
bool load_took_effect(const std::string& name, const Environment& before, const Environment& after);

/// Throws, quoting the module system, if the load has no effect.
Task<> load_module(LoginShell& shell, std::string name);

}  // namespace gpurun

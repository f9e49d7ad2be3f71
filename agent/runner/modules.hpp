// Loading modules, under Environment Modules and Lmod alike.
#pragma once

#include "agent/login_shell.hpp"

namespace gpurun {

Strings loaded_modules(const Environment& environment);

/// Whether `module load name` had its effect. Its status and messages say nothing: a failed load
/// may exit 0, and a good one may write to stderr.
bool load_took_effect(const std::string& name, const Environment& before, const Environment& after);

/// Loads it, after whatever the module system says it needs. If that fails, returns the complaint.
Task<std::optional<std::string>> load_module(LoginShell& shell, std::string name);
Task<> unload_module(LoginShell& shell, std::string name);

}  // namespace gpurun

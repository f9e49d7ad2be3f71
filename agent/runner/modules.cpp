#include "agent/runner/modules.hpp"

#include "common/fit/modules.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

/// Prerequisites of prerequisites.
constexpr int k_max_depth = 3;
/// A module system names only the first thing that is missing.
constexpr int k_max_rounds = 4;

/// Nothing if it worked; else what the module system said.
Task<std::optional<std::string>> try_to_load(LoginShell& shell, const std::string& name) {
  const Environment before = shell.environment();
  const std::string said = co_await shell.run("module load " + shell_quote(name));
  co_return load_took_effect(name, before, shell.environment()) ? std::nullopt
                                                                : std::optional(said);
}

Task<Prerequisites> find_prerequisites(LoginShell& shell, const std::string& name,
                                       std::string complaint) {
  Prerequisites found = read_prerequisites(complaint);
  if (found.load.empty() && found.unload.empty() && shell.environment().contains("LMOD_CMD")) {
    // In a hierarchy, a module is not even visible until its parents are loaded.
    found = read_prerequisites(co_await shell.run("module spider " + shell_quote(name)));
  }
  co_return found;
}

Task<std::optional<std::string>> load_at_depth(LoginShell& shell, std::string name, int depth);

Task<bool> load_all(LoginShell& shell, const Strings& names, int depth) {
  for (const auto& name : names) {
    const auto complaint = co_await load_at_depth(shell, name, depth);
    if (complaint) {
      co_return false;
    }
  }
  co_return true;
}

Task<> meet(LoginShell& shell, const Prerequisites& prerequisites, int depth) {
  for (const auto& conflict : prerequisites.unload) {
    co_await unload_module(shell, conflict);
  }
  for (const Strings& alternative : prerequisites.load) {
    const bool met = co_await load_all(shell, alternative, depth);
    if (met) {
      co_return;
    }
  }
}

Task<std::optional<std::string>> load_at_depth(LoginShell& shell, std::string name, int depth) {
  auto complaint = co_await try_to_load(shell, name);
  for (int round = 0; complaint && depth < k_max_depth && round < k_max_rounds; ++round) {
    const Strings before = loaded_modules(shell.environment());
    const Prerequisites prerequisites = co_await find_prerequisites(shell, name, *complaint);
    co_await meet(shell, prerequisites, depth + 1);
    if (loaded_modules(shell.environment()) == before) {
      break;
    }
    complaint = co_await try_to_load(shell, name);
  }
  co_return complaint;
}

}  // namespace

Strings loaded_modules(const Environment& environment) {
  return words(variable(environment, "LOADEDMODULES").value_or(""), ":");
}

bool load_took_effect(const std::string& name, const Environment& before,
                      const Environment& after) {
  const bool is_listed = std::ranges::any_of(loaded_modules(after), [&](const std::string& module) {
    return module == name || module.starts_with(name + "/");
  });
  // An alias is listed under another name, and a site's own `module` may keep no list.
  return is_listed || std::ranges::any_of(std::array{"LOADEDMODULES", "PATH", "LD_LIBRARY_PATH"},
                                          [&](const char* key) {
                                            return variable(before, key) != variable(after, key);
                                          });
}

Task<std::optional<std::string>> load_module(LoginShell& shell, std::string name) {
  const auto said = co_await load_at_depth(shell, std::move(name), 0);
  if (!said) {
    co_return std::nullopt;
  }
  Strings lines = words(*said, "\n");
  lines.resize(std::min<size_t>(lines.size(), 2));
  co_return lines.empty() ? "it had no effect" : last_lines(join(lines, "\n"), 2);
}

Task<> unload_module(LoginShell& shell, std::string name) {
  co_await shell.run("module unload " + shell_quote(name));
}

}  // namespace gpurun

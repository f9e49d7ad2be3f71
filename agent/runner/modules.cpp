#include "agent/runner/modules.hpp"

#include "common/system.hpp"

namespace gpurun {

bool load_took_effect(const std::string& name, const Environment& before,
                      const Environment& after) {
  const Strings loaded = words(variable(after, "LOADEDMODULES").value_or(""), ":");
  const bool is_listed = std::ranges::any_of(loaded, [&](const std::string& module) {
    return module == name || module.starts_with(name + "/");
  });
  // An alias is listed under another name, and a site's own `module` may keep no list.
  return is_listed || std::ranges::any_of(std::array{"LOADEDMODULES", "PATH", "LD_LIBRARY_PATH"},
                                          [&](const char* key) {
                                            return variable(before, key) != variable(after, key);
                                          });
}

Task<> load_module(LoginShell& shell, std::string name) {
  const Environment before = shell.environment();
  const std::string said = co_await shell.run("module load " + shell_quote(name));
  if (!load_took_effect(name, before, shell.environment())) {
    Strings lines = words(said, "\n");
    lines.resize(std::min<size_t>(lines.size(), 2));
    fail(Problem::refused,
         "module {} did not load on {} ({}); 'module avail' on a GPU node lists the names there",
         name, host_name(), lines.empty() ? "it had no effect" : last_lines(join(lines, "\n"), 2));
  }
}

}  // namespace gpurun

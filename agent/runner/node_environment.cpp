#include "agent/runner/node_environment.hpp"

#include "agent/runner/modules.hpp"
#include "agent/runner/node_facts.hpp"
#include "common/binary/library_kind.hpp"
#include "common/binary/library_search.hpp"
#include "common/files.hpp"
#include "common/fit/lists.hpp"
#include "common/fit/modules.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

/// The toolkit's folder, going by what a module has changed.
std::optional<Path> toolkit_root(const Environment& before, const Environment& after) {
  for (const char* name : {"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "EBROOTCUDA", "CUDA_DIR"}) {
    if (const auto folder = variable(after, name); folder && folder != variable(before, name)) {
      return *folder;
    }
  }
  const auto nvcc_of = [](const Environment& environment) {
    return find_program("nvcc", variable(environment, "PATH").value_or(""));
  };
  const auto nvcc = nvcc_of(after);
  return nvcc && nvcc != nvcc_of(before) ? std::optional(nvcc->parent_path().parent_path())
                                         : std::nullopt;
}

void add_to_list(Environment& environment, const std::string& name, const Path& folder) {
  if (file_exists(folder) &&
      !lists(words(variable(environment, name).value_or(""), ":"), folder.native())) {
    prepend(environment, name, folder);
  }
}

/// As against the node's own libcuda, which may be on the path too, and has NVML beside it.
bool is_forward_compatible(const Path& libcuda) {
  std::error_code absent;
  return !is_stand_in(libcuda) && !file_exists(libcuda.parent_path() / "libnvidia-ml.so.1") &&
         !equivalent(libcuda, find_library("libcuda.so.1", {}).value_or(""), absent);
}

}  // namespace

Task<> NodeEnvironment::log_in() {
  if (m_order.shell) {
    m_shell.emplace(*m_order.shell);
    co_await m_shell->run("");
    for (const auto& line : m_order.setup) {
      co_await m_shell->run(line);
    }
    m_modules_at_login = loaded_modules(m_shell->environment());
  }
}

Task<std::optional<Toolkit>> NodeEnvironment::load_named_modules() {
  const Environment before = shell_variables();
  for (const auto& name : m_order.spec.modules) {
    const auto complaint = co_await load_module(m_shell.value(), name);
    if (complaint) {
      fail(Problem::refused,
           "module {} did not load on {} ({}); 'module avail' on a GPU node lists the names there",
           name, host_name(), *complaint);
    }
  }
  // One that was loaded at login already is not among modules(), and has the name that was given.
  Strings names = modules();
  append(names, m_order.spec.modules);
  if (const auto toolkits = toolkits_in_listing(join(names, "\n")); !toolkits.empty()) {
    m_toolkit = toolkits.front();
    examine(*m_toolkit, before);
  }
  co_return m_toolkit;
}

Task<std::vector<Toolkit>> NodeEnvironment::list_toolkits() {
  std::vector<Toolkit> toolkits;
  if (m_shell) {
    toolkits = toolkits_in_listing(co_await m_shell->run("module -t avail"));
    if (toolkits.empty() && m_shell->environment().contains("LMOD_CMD")) {
      toolkits = toolkits_in_listing(co_await m_shell->run("module -t spider"));
    }
  }
  if (toolkits.empty() || !m_order.cuda_paths.empty()) {
    std::ranges::move(toolkits_in_folders(m_order.cuda_paths, variables()),
                      std::back_inserter(toolkits));
  }
  co_return toolkits;
}

Task<bool> NodeEnvironment::use(Toolkit& toolkit) {
  co_await use_no_toolkit();
  const Environment before = shell_variables();
  if (toolkit.module) {
    const auto complaint = co_await load_module(m_shell.value(), *toolkit.module);
    if (complaint) {
      co_return false;
    }
  }
  examine(toolkit, before);
  m_toolkit = toolkit;
  co_return true;
}

Task<> NodeEnvironment::use_no_toolkit() {
  m_root.reset();
  if (const auto toolkit = std::exchange(m_toolkit, std::nullopt); toolkit && toolkit->module) {
    co_await unload_module(m_shell.value(), *toolkit->module);
  }
}

void NodeEnvironment::examine(Toolkit& toolkit, const Environment& before) {
  m_root =
      toolkit.path ? std::optional<Path>(*toolkit.path) : toolkit_root(before, shell_variables());
  note_contents(toolkit);
}

void NodeEnvironment::note_contents(Toolkit& toolkit) const {
  const Environment after = variables();
  toolkit.libraries =
      toolkit_libraries_in(words(variable(after, "LD_LIBRARY_PATH").value_or(""), ":"));
  const auto driver = find_library("libcuda.so.1", after);
  toolkit.forward_compatible = driver && is_forward_compatible(*driver);
}

Environment NodeEnvironment::shell_variables() const {
  return m_shell ? m_shell->environment() : current_environment();
}

Environment NodeEnvironment::variables() const {
  Environment environment = shell_variables();
  lay_over(environment, m_order.spec.env);
  // Also after a module: at sites that build with RPATH, modules leave LD_LIBRARY_PATH alone.
  if (m_root) {
    add_to_list(environment, "PATH", *m_root / "bin");
    add_to_list(environment, "LD_LIBRARY_PATH",
                *m_root / (file_exists(*m_root / "lib64") ? "lib64" : "lib"));
    if (m_toolkit && m_toolkit->path) {
      environment["CUDA_HOME"] = *m_root;
    }
  }
  return environment;
}

Strings NodeEnvironment::modules() const {
  Strings names = loaded_modules(shell_variables());
  std::erase_if(names, [this](const std::string& name) { return lists(m_modules_at_login, name); });
  return names.empty() ? m_order.spec.modules : names;
}

std::optional<std::string> NodeEnvironment::toolkit_name() const {
  if (!m_toolkit) {
    return std::nullopt;
  }
  return m_toolkit->module ? m_toolkit->module : m_toolkit->path;
}

}  // namespace gpurun

// The environment that a job gets on this node: its login shell's, with the modules that were
// named, and with one CUDA toolkit at a time.
#pragma once

#include "agent/login_shell.hpp"
#include "schema/journal.hpp"

namespace gpurun {

class NodeEnvironment {
 public:
  explicit NodeEnvironment(const StartJob& order) : m_order(order) {}

  /// Runs the login shell and the site's set-up lines.
  Task<> log_in();
  /// Throws if one does not load. Returns the toolkit among them, if there is one.
  Task<std::optional<Toolkit>> load_named_modules();

  /// The CUDA modules; where there are none, plain folders.
  Task<std::vector<Toolkit>> list_toolkits();
  /// In place of the one in use. Fills in what it holds; false if it does not load.
  Task<bool> use(Toolkit& toolkit);
  Task<> use_no_toolkit();

  /// Fills in the libraries that are at hand now, and whether a libcuda of their own is.
  void note_contents(Toolkit& toolkit) const;

  /// With the job's own variables.
  Environment variables() const;
  std::optional<ProcessLimits> limits() const {
    return m_shell ? std::optional(m_shell->limits()) : std::nullopt;
  }
  /// Those that gpurun has loaded, prerequisites included.
  Strings modules() const;
  /// The module or folder of the toolkit in use.
  std::optional<std::string> toolkit_name() const;

 private:
  Environment shell_variables() const;
  void examine(Toolkit& toolkit, const Environment& before);

  const StartJob& m_order;
  std::optional<LoginShell> m_shell;
  Strings m_modules_at_login;
  std::optional<Toolkit> m_toolkit;
  /// The folder of the toolkit in use.
  std::optional<Path> m_root;
};

}  // namespace gpurun

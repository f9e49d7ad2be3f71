// The user's own login shell, of any family, as a source of environments. On most clusters
// `module` and the scheduler's commands exist nowhere else.
#pragma once

#include "common/process.hpp"

namespace gpurun {

/// What a shell hands down to its commands.
struct ShellState {
  Environment environment;
  ProcessLimits limits;
};
BOOST_DESCRIBE_STRUCT(ShellState, (), (environment, limits))

class LoginShell {
 public:
  explicit LoginShell(const std::string& shell);
  LoginShell(const LoginShell&) = delete;
  LoginShell& operator=(const LoginShell&) = delete;
  ~LoginShell();

  /// Runs one line, and returns what it printed on stdout and stderr. The first call also returns
  /// what the start-up files printed. Throws if the shell dies or hangs.
  Task<std::string> run(std::string line);
  // As they were after the last line.
  const Environment& environment() const { return m_state.environment; }
  const ProcessLimits& limits() const { return m_state.limits; }

 private:
  LoginShell(const std::string& shell, Pipe input, Pipe output);

  std::string m_shell;
  Process m_process;
  PipePair m_pipes;
  ShellState m_state;
};

/// The other half of LoginShell::run(): `gpurun-agent environment`.
int print_environment();

}  // namespace gpurun

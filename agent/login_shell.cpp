#include "agent/login_shell.hpp"

#include <unistd.h>

#include <csignal>

#include "common/system.hpp"

namespace gpurun {
namespace {

// No text holds a NUL, so nothing that a shell prints looks like these.
constexpr std::string_view k_dump_start{"\0gpurun-environment\0", 20};
constexpr std::string_view k_dump_end{"\0gpurun-end\0", 12};
/// The path travels in a variable, which every shell expands alike.
constexpr std::string_view k_dump_command = R"("$GPURUN_AGENT" environment)";

/// A cold Lmod cache on a busy file system takes a long while.
constexpr Duration k_line_limit = 3min;
constexpr size_t k_max_output = 8 * k_mib;

Command login_command(const std::string& shell) {
  Environment environment = current_environment();
  environment["GPURUN_AGENT"] = own_executable();
  // The script comes on stdin, since tcsh is a login shell only if it has no other argument.
  return {.argv = {"-" + Path(shell).filename().native()},
          .environment = environment,
          .executable = shell};
}

}  // namespace

LoginShell::LoginShell(const std::string& shell) : LoginShell(shell, make_pipe(), make_pipe()) {}

LoginShell::LoginShell(const std::string& shell, Pipe input, Pipe output)
    : m_shell(shell),
      m_process(login_command(shell),
                {input.read_end.get(), output.write_end.get(), output.write_end.get()}),
      m_pipes(std::move(output.read_end), std::move(input.write_end)) {}

LoginShell::~LoginShell() {
  m_process.signal(SIGKILL);  // Not by ending its input: that would run the logout files.
}

Task<std::string> LoginShell::run(std::string line) {
  const Alarm limit(k_line_limit, [this] { m_pipes.close(); });
  const std::string script = formatted("{}\n{}\n", line, k_dump_command);
  co_await m_pipes.write(script);

  std::string output;
  std::string buffer(64 * k_kib, '\0');
  size_t end = std::string::npos;
  while (end == std::string::npos) {
    const size_t count = co_await m_pipes.read_some(buffer);
    if (count == 0 || output.size() > k_max_output) {
      fail(Problem::refused, "the login shell {} on {} {} {}; it last said: {}", m_shell,
           host_name(), limit.has_rung() ? "hung" : "ended",
           line.empty() ? "in your start-up files" : "at '" + line + "'", last_lines(output, 3));
    }
    output.append(buffer, 0, count);
    end = output.find(k_dump_end);
  }

  const size_t start = output.find(k_dump_start);
  const size_t first = start + k_dump_start.size();
  m_state = from_json<ShellState>(std::string_view(output).substr(first, end - first));
  co_return output.substr(0, start);
}

int print_environment() {
  Environment environment = current_environment();
  for (const char* name : {"GPURUN_AGENT", "_", "OLDPWD"}) {
    environment.erase(name);
  }
  write_all(
      STDOUT_FILENO,
      formatted("{}{}{}", k_dump_start, to_json(ShellState{environment, own_limits()}), k_dump_end),
      "stdout");
  return 0;
}

}  // namespace gpurun

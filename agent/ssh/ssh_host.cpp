#include "agent/ssh/ssh_host.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/debug/gdbserver.hpp"
#include "agent/debug/meeting.hpp"
#include "agent/runner/environment_fit.hpp"
#include "agent/ssh/sshd.hpp"
#include "agent/ssh/user_shell.hpp"
#include "common/files.hpp"
#include "common/sha256.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

/// What the keeper leaves for its sessions.
struct SessionSetup {
  Environment environment;
  std::string marker;
};
BOOST_DESCRIBE_STRUCT(SessionSetup, (), (environment, marker))

const char* const k_session_file = "session.json";

Path logins_folder(const AllocationFolder& allocation) {
  return allocation.path() / "ssh";
}

/// That of a job which compiles, so it has a toolkit even if no module was named. IDEs open many
/// connections, and it is made once.
Task<ShellState> login_state(const AllocationFolder& allocation, StartJob login) {
  const Path kept = logins_folder(allocation) / (hash_bytes(to_json(login)).sha256 + ".json");
  if (const auto text = read_file(kept)) {
    co_return from_json<ShellState>(*text);
  }
  login.launch_wrapper.clear();
  Environments environments;
  const auto fitted = co_await environments.fit(login, Purpose::build);
  ShellState state{fitted.first.variables, fitted.first.limits.value_or(own_limits())};
  write_file(kept, to_json(state), k_private_file, Durability::cached);
  co_return state;
}

Task<> write_session_setup(const AllocationFolder& allocation, const SshHostOrder& order,
                           Path folder) {
  SessionSetup setup{.marker = login_marker(allocation)};
  const ShellState state = co_await login_state(allocation, order.login);
  set_own_limits(state.limits);  // For sshd to hand down.
  setup.environment = state.environment;
  lay_over(setup.environment, order.gpu_variables);
  offer_gdbserver_stand_ins(folder / "bin", meeting_place(allocation, order.request.meeting),
                            setup.environment);
  write_start_up_files(folder, folder / "bin");
  write_file(folder / k_session_file, to_json(setup), k_private_file, Durability::cached);
}

Task<int> run_sshd(AllocationFolder allocation, Path folder) {
  AsyncFd tunnel(duplicate(STDIN_FILENO));
  const auto order = from_json<SshHostOrder>(co_await read_line(tunnel));
  TunnelGreeting greeting;
  std::optional<Command> sshd;
  try {
    make_folders(folder);
    co_await write_session_setup(allocation, order, folder);
    sshd = co_await prepare_sshd(order.request, folder, greeting.notes);
  } catch (const Error& error) {
    greeting.problem = error.what();
  }
  co_await write_line(tunnel, to_json(greeting));
  if (sshd) {
    make_blocking(STDIN_FILENO);
    const Process started(*sshd, {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO});
  }
  co_return 0;
}

bool is_about_connection(const std::string& name) {
  return name.starts_with("SSH_") || name == "TERM" || name == "DISPLAY" || name == "SHELL";
}

}  // namespace

Path login_marker(const AllocationFolder& allocation) {
  return logins_folder(allocation) / "used";
}

int host_ssh(const Path& allocation) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const AllocationFolder hold(allocation);
  const Path folder = logins_folder(hold) / random_hex(8);
  run_event_loop(run_sshd(hold, folder));
  close(STDIN_FILENO);  // The tunnel ends with sshd.
  close(STDOUT_FILENO);
  while (wait(nullptr) > 0 || errno == EINTR) {
  }
  remove_tree(folder);
  return 0;
}

void start_ssh_session(const Path& folder) {
  auto [environment, marker] =
      from_json<SessionSetup>(read_file(folder / k_session_file).value_or(""));
  try_open_file(marker, O_WRONLY | O_CREAT | O_TRUNC);
  std::erase_if(environment, [](const auto& entry) {
    return is_about_connection(entry.first) || entry.first == "PWD";
  });
  for (const auto& [name, value] : current_environment()) {
    if (is_about_connection(name)) {
      environment[name] = value;
    }
  }
  const auto asked = environment.extract("SSH_ORIGINAL_COMMAND");
  const auto line = asked ? std::optional(asked.mapped()) : std::nullopt;
  if (line == k_sftp_command) {
    become({.argv = {find_sftp_server()}, .environment = environment});
  }
  become(user_shell(folder, environment, line));
}

}  // namespace gpurun

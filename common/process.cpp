#include "common/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "common/system.hpp"

namespace gpurun {

struct Process::State {
  pid_t pid = 0;
  bool has_own_group = true;
  std::optional<ExitStatus> status;
  Event ended;
};

namespace {

constexpr int k_cannot_start = 127;
constexpr size_t k_max_captured = 12 * k_mib;

/// One waitpid() loop for the process: Linux 3.10 has no pidfd.
class Reaper {
 public:
  void watch(const std::shared_ptr<Process::State>& child) { m_children[child->pid] = child; }

 private:
  void reap() {
    int raw = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &raw, WNOHANG)) > 0;) {
      if (const auto child = m_children.extract(pid)) {
        child.mapped()->status = WIFEXITED(raw) ? ExitStatus{.code = WEXITSTATUS(raw)}
                                                : ExitStatus{.signal = WTERMSIG(raw)};
        child.mapped()->ended.notify();
      }
    }
  }

  std::map<pid_t, std::shared_ptr<Process::State>> m_children;
  SignalWatch m_watch{{SIGCHLD}, [this](int /*signal*/) { reap(); }};
};

Reaper& reaper() {
  static auto* const instance = new Reaper;  // Lives as long as the event loop.
  return *instance;
}

std::vector<char*> c_strings(Strings& strings) {
  std::vector<char*> pointers;
  for (auto& text : strings) {
    pointers.push_back(text.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

Strings as_assignments(const Environment& environment) {
  Strings assignments;
  for (const auto& [name, value] : environment) {
    assignments.push_back(formatted("{}={}", name, value));
  }
  return assignments;
}

Path executable_of(const Command& command, const Environment& environment) {
  if (!command.executable.empty()) {
    return command.executable;
  }
  const auto found =
      find_program(command.argv.at(0), variable(environment, "PATH").value_or("/usr/bin:/bin"));
  if (!found) {
    fail(Problem::not_found, "{}: command not found", command.argv[0]);
  }
  return *found;
}

[[noreturn]] void fail_to_run(const Path& executable, int error) {
  fail(error == ENOENT ? Problem::not_found : Problem::system, "cannot run {}: {}", executable,
       describe_errno(error));
}

pid_t start_process(const Command& command, const StandardStreams& streams) {
  const Environment environment =
      command.environment ? *command.environment : current_environment();
  const Path executable = executable_of(command, environment);
  Strings arguments = command.argv;
  Strings assignments = as_assignments(environment);

  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  const Finally cleanup([&] {
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
  });

  int target = STDIN_FILENO;
  for (const int source : {streams.in, streams.out, streams.err}) {
    if (source < 0) {
      const char* device = streams.terminal.empty() ? "/dev/null" : streams.terminal.c_str();
      posix_spawn_file_actions_addopen(&actions, target++, device, O_RDWR, 0);
    } else {
      posix_spawn_file_actions_adddup2(&actions, source, target++);
    }
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, target);
  if (!command.folder.empty()) {
    posix_spawn_file_actions_addchdir_np(&actions, command.folder.c_str());
  }
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  sigdelset(&signals, SIGUSR1);  // Under Grid Engine, it stays ignored.
  posix_spawnattr_setsigdefault(&attributes, &signals);
  constexpr short k_flags = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF;
  posix_spawnattr_setflags(&attributes,
                           command.shares_terminal ? k_flags : k_flags | POSIX_SPAWN_SETSID);

  // posix_spawn() can only pass on our own.
  const auto own = command.limits ? std::optional(set_own_limits(*command.limits)) : std::nullopt;
  pid_t pid = 0;
  const int error = posix_spawn(&pid, executable.c_str(), &actions, &attributes,
                                c_strings(arguments).data(), c_strings(assignments).data());
  if (own) {
    set_own_limits(*own);
  }
  if (error != 0) {
    fail_to_run(executable, error);
  }
  return pid;
}

Task<> feed(Fd pipe, std::string input) {
  AsyncFd stream(std::move(pipe));
  co_await stream.write(input);
}

}  // namespace

Process::Process(const Command& command, const StandardStreams& streams)
    : m_state(std::make_shared<State>()) {
  Reaper& children = reaper();
  m_state->pid = start_process(command, streams);
  m_state->has_own_group = !command.shares_terminal;
  children.watch(m_state);
}

pid_t Process::pid() const {
  return m_state->pid;
}

const std::optional<ExitStatus>& Process::status() const {
  return m_state->status;
}

Task<ExitStatus> Process::wait() const {
  const auto state = m_state;
  while (!state->status) {
    co_await state->ended.wait();
  }
  co_return *state->status;
}

void Process::signal(int number) const {
  if (!m_state->status) {
    kill(m_state->has_own_group ? -m_state->pid : m_state->pid, number);
  }
}

void become(const Command& command) {
  const Environment environment = command.environment.value_or(current_environment());
  const Path executable = executable_of(command, environment);
  Strings arguments = command.argv;
  Strings assignments = as_assignments(environment);
  std::ignore = std::signal(SIGPIPE, SIG_DFL);  // The event loop ignores it.
  execve(executable.c_str(), c_strings(arguments).data(), c_strings(assignments).data());
  fail_to_run(executable, errno);
}

struct Collector::State {
  AsyncFd pipe;
  size_t limit;
  std::string text;

  State(Fd read_end, size_t most) : pipe(std::move(read_end)), limit(most) {}

  void drain() {
    std::array<char, 16384> buffer{};
    ssize_t count = 0;
    // Bounded, so that a child that never stops writing cannot hold up the loop.
    for (int round = 0; round < 64 && (count = read(pipe.get(), buffer.data(), buffer.size())) > 0;
         ++round) {
      text.append(buffer.data(), count);
    }
    text.erase(0, text.size() - std::min(text.size(), limit));
  }
};

Collector::Collector(size_t limit) {
  Pipe pipe = make_pipe();
  m_write_end = std::move(pipe.write_end);
  m_state = std::make_shared<State>(std::move(pipe.read_end), limit);
  spawn(m_state->pipe.whenever_readable([state = m_state.get()] { state->drain(); }), m_state);
}

Collector::~Collector() {
  m_state->pipe.close();
}

std::string Collector::text() {
  m_state->drain();
  return m_state->text;
}

Task<CommandResult> capture(const Command& command, std::string input, Interval timeout) {
  Collector out(k_max_captured);
  Collector err(64 * k_kib);
  Pipe in = make_pipe();
  std::optional<Process> process;
  CommandResult result;
  try {
    process.emplace(command, StandardStreams{in.read_end.get(), out.write_end(), err.write_end()});
  } catch (const Error& error) {
    result.status = k_cannot_start;
    result.err = error.what();
    co_return result;
  }
  in.read_end.close();
  spawn(feed(std::move(in.write_end), std::move(input)));
  const Alarm limit(timeout, [&] { process->signal(SIGKILL); });
  result.status = (co_await process->wait()).as_in_shell();
  result.out = out.text();
  result.err = err.text();
  if (limit.has_rung()) {
    result.err += formatted("\n{} timed out after {}", command.argv[0],
                            format_duration(std::chrono::ceil<Duration>(timeout)));
  }
  co_return result;
}

}  // namespace gpurun

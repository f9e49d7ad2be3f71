// Child processes. Each starts with default signal handling and no descriptors but the standard
// three, and as a rule in a session of its own.
#pragma once

#include <sys/types.h>

#include "common/async_fd.hpp"
#include "common/process_limits.hpp"
#include "schema/link.hpp"

namespace gpurun {

struct Command {
  Strings argv;
  /// Default: this process's.
  std::optional<Environment> environment;
  /// Default: argv[0], looked up in the environment's PATH.
  Path executable;
  Path folder;
  /// It stays in this process's group, so it shares the terminal and gets its Ctrl-C.
  bool shares_terminal = false;
  /// Default: this process's.
  std::optional<ProcessLimits> limits;
};

/// Descriptors for the child; -1 stands for /dev/null.
struct StandardStreams {
  int in = -1;
  int out = -1;
  int err = -1;
  /// In place of those: a terminal's path, which also becomes the controlling one.
  Path terminal;
};

struct ExitStatus {
  std::optional<int> code;
  std::optional<int> signal;

  int as_in_shell() const { return code.value_or(k_exit_signal_base + signal.value_or(0)); }
};

/// Every child is reaped as it ends, adopted orphans included, whether or not anyone waits.
class Process {
 public:
  /// Throws Problem::not_found if the program or its interpreter does not exist.
  Process(const Command& command, const StandardStreams& streams);

  pid_t pid() const;
  const std::optional<ExitStatus>& status() const;
  Task<ExitStatus> wait() const;
  /// To its whole process group, if it has its own; nothing once it has ended.
  void signal(int number) const;

  struct State;

 private:
  std::shared_ptr<State> m_state;
};

/// Becomes the command, with all that this process has open. Only `argv`, `environment` and
/// `executable` count.
[[noreturn]] void become(const Command& command);

/// Gathers what a child writes to a pipe, keeping the last `limit` bytes.
class Collector {
 public:
  explicit Collector(size_t limit);
  Collector(const Collector&) = delete;
  Collector& operator=(const Collector&) = delete;
  ~Collector();

  /// For the child.
  int write_end() const { return m_write_end.get(); }
  /// All that was written so far. It never waits: a daemon that the child left may hold the pipe.
  std::string text();

 private:
  struct State;
  std::shared_ptr<State> m_state;
  Fd m_write_end;
};

/// Runs a command to its end, or kills it after `timeout`. Failure to start is status 127.
Task<CommandResult> capture(const Command& command, std::string input, Interval timeout);

}  // namespace gpurun

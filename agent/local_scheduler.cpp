#include "agent/local_scheduler.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "agent/process_table.hpp"
#include "common/process.hpp"

namespace gpurun {
namespace {

void for_each_runner(const std::function<void(pid_t, const std::string&)>& visit) {
  for (const pid_t process : own_processes()) {
    const Strings command = command_line_of(process);
    if (command.size() > 2 && contains(command[0], k_agent_prefix) && command[1] == "run") {
      visit(process, Path(command[2]).filename());
    }
  }
}

}  // namespace

int submit_locally(const Path& log) {
  const Fd output = open_file(log, O_WRONLY | O_CREAT | O_APPEND);
  const Process script({.argv = {"/bin/sh", "-c", read_to_end(STDIN_FILENO)}},
                       {.out = output.get(), .err = output.get()});
  write_all(STDOUT_FILENO, formatted("{}\n", script.pid()), "stdout");
  return 0;
}

int list_local_runners() {
  for_each_runner([](pid_t process, const std::string& allocation) {
    write_all(STDOUT_FILENO, formatted("{}|{}\n", process, allocation), "stdout");
  });
  return 0;
}

int cancel_local_runner(const std::string& allocation) {
  for_each_runner([&](pid_t process, const std::string& name) {
    if (name == allocation) {
      kill(process, SIGTERM);
    }
  });
  return 0;
}

}  // namespace gpurun

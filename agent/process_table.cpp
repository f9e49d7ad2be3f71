#include "agent/process_table.hpp"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "common/files.hpp"

namespace gpurun {
namespace {

std::vector<pid_t> all_processes() {
  std::vector<pid_t> processes;
  for (const auto& name : list_folder("/proc")) {
    if (const auto number = parse_integer(name)) {
      processes.push_back(static_cast<pid_t>(*number));
    }
  }
  return processes;
}

std::optional<pid_t> parent_of(pid_t process) {
  // "PID (NAME) STATE PARENT ...", where the name may hold anything.
  const std::string status = read_file(formatted("/proc/{}/stat", process)).value_or("");
  const Strings fields = words(std::string_view(status).substr(status.rfind(')') + 1, 32));
  return fields.size() < 2 ? std::nullopt : parse_integer(fields[1]);
}

bool has_children() {
  siginfo_t ignored{};
  return waitid(P_ALL, 0, &ignored, WEXITED | WNOHANG | WNOWAIT) == 0;
}

}  // namespace

std::vector<pid_t> own_processes() {
  std::vector<pid_t> processes = all_processes();
  std::erase_if(processes, [](pid_t process) {
    struct stat status{};
    return stat(formatted("/proc/{}", process).c_str(), &status) != 0 || status.st_uid != getuid();
  });
  return processes;
}

Strings command_line_of(pid_t process) {
  return words(read_file(formatted("/proc/{}/cmdline", process)).value_or(""), {"\0", 1});
}

size_t signal_descendants(int signal) {
  if (!has_children()) {
    return 0;  // The usual case, and a big node has thousands of processes to look through.
  }
  std::multimap<pid_t, pid_t> children;
  for (const pid_t process : all_processes()) {
    if (const auto parent = parent_of(process)) {
      children.emplace(*parent, process);
    }
  }
  std::vector<pid_t> family = {getpid()};
  for (size_t next = 0; next < family.size(); ++next) {
    while (const auto child = children.extract(family[next])) {
      family.push_back(child.mapped());
      kill(child.mapped(), signal);
    }
  }
  return family.size() - 1;
}

}  // namespace gpurun

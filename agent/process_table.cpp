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

/// The numbers in /proc/PID/stat, by their places in proc(5).
class ProcessStatus {
 public:
  explicit ProcessStatus(pid_t process) {
    // "PID (NAME) STATE PARENT ...", where the name may hold anything.
    const std::string text = read_file(formatted("/proc/{}/stat", process)).value_or("");
    m_fields = words(std::string_view(text).substr(text.rfind(')') + 1, 160));
  }

  int64_t operator[](size_t number) const {
    return number - 3 < m_fields.size() ? parse_integer(m_fields[number - 3]).value_or(0) : 0;
  }

 private:
  Strings m_fields;
};

std::vector<Process>& spared_children() {
  static std::vector<Process> spared;
  std::erase_if(spared, [](const Process& child) { return child.status().has_value(); });
  return spared;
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

Interval cpu_time_of(pid_t process) {
  const ProcessStatus status(process);
  return Interval(1s) * (status[14] + status[15] + status[16] + status[17]) / sysconf(_SC_CLK_TCK);
}

std::vector<pid_t> families_of(std::vector<pid_t> heads) {
  if (heads.empty()) {
    return heads;
  }
  const std::vector<Process>& spared = spared_children();
  std::multimap<pid_t, pid_t> children;
  for (const pid_t process : all_processes()) {
    if (std::ranges::count(spared, process, &Process::pid) == 0) {
      children.emplace(ProcessStatus(process)[4], process);
    }
  }
  for (size_t next = 0; next < heads.size(); ++next) {
    while (const auto child = children.extract(heads[next])) {
      heads.push_back(child.mapped());
    }
  }
  return heads;
}

size_t signal_descendants(int signal) {
  if (!has_children()) {
    return 0;  // The usual case, and a big node has thousands of processes to look through.
  }
  const std::vector<pid_t> family = families_of({getpid()});
  std::for_each(family.begin() + 1, family.end(), [&](pid_t process) { kill(process, signal); });
  return family.size() - 1;
}

void spare_from_sweeps(Process child) {
  spared_children().push_back(std::move(child));
}

}  // namespace gpurun

#include "common/system.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "common/fd.hpp"

namespace gpurun {
namespace {

utsname system_names() {
  utsname names{};
  uname(&names);
  return names;
}

}  // namespace

Environment current_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const size_t equals = text.find('='); equals != std::string_view::npos) {
      environment.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return environment;
}

std::optional<std::string> variable(const Environment& environment, const std::string& name) {
  const auto found = environment.find(name);
  if (found == environment.end() || found->second.empty()) {
    return std::nullopt;
  }
  return found->second;
}

std::optional<std::string> own_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') {
    return std::nullopt;
  }
  return value;
}

void lay_over(Environment& environment, const Environment& changes) {
  for (const auto& [name, value] : changes) {
    environment[name] = value;
  }
}

void prepend(Environment& environment, const std::string& name, const std::string& value) {
  const auto old = variable(environment, name);
  environment[name] = old ? formatted("{}:{}", value, *old) : value;
}

std::optional<Path> find_program(const std::string& name, std::string_view search_path) {
  if (contains(name, "/")) {
    return name;
  }
  for (const auto& folder : words(search_path, ":")) {
    Path candidate = Path(folder) / name;
    std::error_code ignored;
    if (access(candidate.c_str(), X_OK) == 0 && is_regular_file(candidate, ignored)) {
      return candidate;
    }
  }
  return std::nullopt;
}

Path current_folder() {
  std::error_code error;
  Path folder = std::filesystem::current_path(error);
  if (error) {
    fail(Problem::invalid, "the current folder is gone ({}); cd to it again", error.message());
  }
  return folder;
}

Path own_executable() {
  return std::filesystem::read_symlink("/proc/self/exe");
}

std::string host_name() {
  return system_names().nodename;
}

std::string machine_architecture() {
  return system_names().machine;
}

void raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 16384));
  setrlimit(RLIMIT_NOFILE, &limit);
}

std::string random_hex(size_t byte_count) {
  // Not getrandom(): Linux 3.10 lacks it.
  const Fd source = open_file("/dev/urandom", O_RDONLY);
  std::string bytes(byte_count, '\0');
  if (read(source.get(), bytes.data(), bytes.size()) != std::ssize(bytes)) {
    fail_errno("cannot read /dev/urandom");
  }
  return to_hex(bytes);
}

std::string signal_name(int number) {
  const char* name = sigabbrev_np(number);
  return name != nullptr ? formatted("SIG{}", name) : formatted("signal {}", number);
}

}  // namespace gpurun

#include "agent/runner/launcher.hpp"

#include <unistd.h>

#include <csignal>

#include "common/files.hpp"
#include "common/system.hpp"
#include "schema/site.hpp"
#include "schema/trace_record.hpp"

namespace gpurun {
namespace {

/// Less than the runner gives.
constexpr Interval k_grace_inside = 2s;

struct Launch {
  Strings argv;
  /// Laid over the environment inside the wrapper.
  Environment variables;
  std::string folder;
};
BOOST_DESCRIBE_STRUCT(Launch, (), (argv, variables, folder))

}  // namespace

Command wrapped(Command command, const StartJob& order, const AllocationFolder& allocation) {
  if (order.launch_wrapper.empty()) {
    return command;
  }
  Environment& outside = command.environment.value();
  Launch launch{command.argv, order.spec.env, command.folder};
  for (const char* name : {"LD_PRELOAD", "ASAN_OPTIONS", "TERM", "PWD", "CUDA_INJECTION64_PATH",
                           "NVTX_INJECTION64_PATH", k_trace_variable, k_cupti_variable}) {
    if (const auto moved = outside.extract(name)) {
      launch.variables[name] = moved.mapped();
    }
  }
  const Path file = allocation.path() / "launch.json";
  write_file(file, to_json(launch), k_private_file, Durability::cached);

  const Environment values = {
      {"root", allocation.site().root},
      {"folder", command.folder},
      {"name", allocation.name()},
      {"visible_gpus", variable(outside, "CUDA_VISIBLE_DEVICES").value_or("")},
      {"uid", std::to_string(getuid())},
      {"gid", std::to_string(getgid())}};
  command.argv.clear();
  for (const auto& word : order.launch_wrapper) {
    command.argv.push_back(fill_template(word, values));
  }
  append(command.argv, {own_executable(), "launch", file});
  return command;
}

Task<int> launch_from_file(Path file) {
  const auto text = read_file(file);
  if (!text) {
    fail(Problem::system,
         "cannot read {}; the site's launch_wrapper has to mount {{root}} and keep your user id",
         file);
  }
  const auto launch = from_json<Launch>(*text);
  Environment environment = current_environment();
  lay_over(environment, launch.variables);
  const Process command({.argv = launch.argv, .environment = environment, .folder = launch.folder},
                        {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO});
  std::optional<Alarm> grace;
  std::optional<SignalWatch> signals(std::in_place, std::vector{SIGINT, SIGTERM}, [&](int signal) {
    command.signal(signal);
    if (signal == SIGTERM && !grace) {
      grace.emplace(k_grace_inside, [&] { command.signal(SIGKILL); });
    }
  });
  const ExitStatus status = co_await command.wait();
  signals.reset();
  if (status.signal == SIGINT || status.signal == SIGTERM) {
    std::ignore = std::raise(*status.signal);  // So that the runner sees what its signal did.
  }
  co_return status.as_in_shell();
}

}  // namespace gpurun

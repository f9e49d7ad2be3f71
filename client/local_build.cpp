#include "client/local_build.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "client/console.hpp"
#include "common/build/build_cache.hpp"
#include "common/build/nvcc.hpp"
#include "common/files.hpp"
#include "common/process.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

Task<> compile(const Command& command) {
  const Process nvcc(command, {.out = STDERR_FILENO, .err = STDERR_FILENO});
  console().on_interrupt([&] { nvcc.signal(SIGINT); });
  const ExitStatus status = co_await nvcc.wait();
  console().on_interrupt({});
  if (console().was_interrupted()) {
    console().exit_interrupted();
  }
  if (status.code != 0) {
    fail(Problem::refused, "it did not compile; see nvcc's messages above");
  }
}

}  // namespace

Compiler LocalNvcc::compiler() const {
  return {version, machine_architecture()};
}

Task<std::optional<LocalNvcc>> find_local_nvcc() {
  std::optional<LocalNvcc> nvcc;
  if (const auto path = find_program("nvcc", own_variable("PATH").value_or(""))) {
    const Command ask{.argv = {*path, "--version"}};
    const CommandResult result = co_await capture(ask, "", 30s);
    if (const auto version = nvcc_version_in(result.out)) {
      nvcc = {*path, *version, result.out};
    }
  }
  co_return nvcc;
}

Task<std::optional<std::string>> local_nvcc_version(const Home& home) {
  struct stat status{};
  const auto path = find_program("nvcc", own_variable("PATH").value_or(""));
  if (!path || stat(path->c_str(), &status) != 0) {
    co_return std::nullopt;
  }
  const Path note = home.state / "nvcc";
  const std::string stamp = formatted("{} {} {} ", *path, status.st_ino, status.st_ctim.tv_sec);
  if (const std::string known = read_file(note).value_or(""); known.starts_with(stamp)) {
    co_return known.substr(stamp.size());
  }
  const auto nvcc = co_await find_local_nvcc();
  if (!nvcc) {
    co_return std::nullopt;
  }
  make_folders(home.state);
  write_file(note, stamp + format_version(nvcc->version), k_private_file, Durability::cached);
  co_return format_version(nvcc->version);
}

Task<NodeList> nodes_for(GatewayClient& gateway, const JobSpec& spec) {
  return gateway.get<NodeList>(with_query("/v1/nodes", {{"site", spec.site},
                                                        {"partition", spec.resources.partition},
                                                        {"gpu_type", spec.resources.gpu_type}}));
}

Task<std::optional<Path>> build_locally(const JobSpec& spec, GatewayClient& gateway) {
  const auto nvcc = co_await find_local_nvcc();
  if (!nvcc) {
    co_return std::nullopt;
  }
  const NodeList nodes = co_await nodes_for(gateway, spec);
  const BuildFlags flags = nvcc_flags(nodes.kinds, nvcc->compiler());
  if (!flags.obstacles.empty()) {
    console().say(formatted("it will be compiled on the node, since {}", flags.obstacles.front()));
    co_return std::nullopt;
  }
  const CachedBuild cached(gateway.home().state / "builds", *spec.build,
                           compiler_identity({nvcc->path, nvcc->banner}, current_environment()),
                           flags.flags);
  if (auto program = cached.find()) {
    co_return program;
  }
  console().say(
      formatted("compiling here: {}",
                shell_line(nvcc_command("nvcc", *spec.build, flags.flags, spec.program))));
  const Command command{.argv =
                            nvcc_command(nvcc->path, *spec.build, flags.flags, cached.output())};
  co_await compile(command);
  co_return cached.keep();
}

}  // namespace gpurun

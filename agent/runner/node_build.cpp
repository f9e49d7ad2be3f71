#include "agent/runner/node_build.hpp"

#include "agent/runner/launcher.hpp"
#include "agent/workspace/workspace.hpp"
#include "common/build/build_cache.hpp"
#include "common/build/nvcc.hpp"
#include "common/files.hpp"
#include "common/fit/build_flags.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

/// A container's image may have to be fetched first.
constexpr Interval k_version_limit = 10min;

}  // namespace

Task<> build_on_node(const StartJob& order, const AllocationFolder& allocation,
                     const JobSetup& setup, Path target, RunCompiler run) {
  const SourceBuild& build = order.spec.build.value();
  const Path sources = allocation.scratch() / "sources";
  Command command{.argv = {"nvcc", "--version"},
                  .environment = setup.environment,
                  .folder = sources / build.folder};
  Workspace(sources).fill({.files = build.files},
                          std::bind_front(&AllocationFolder::blob, allocation), {});
  make_folders(command.folder);
  const Command ask_version = wrapped(command, order, allocation);
  const CommandResult banner = co_await capture(ask_version, "", k_version_limit);
  const auto version = nvcc_version_in(banner.out);
  if (!version) {
    fail(Problem::refused, "nvcc does not work on {} ({}); name another toolkit with --module",
         host_name(), last_lines(banner.out + banner.err, 2));
  }
  const BuildFlags flags = nvcc_flags(std::vector{setup.node}, {*version, machine_architecture()});
  if (flags.flags.empty() && !flags.obstacles.empty()) {
    fail(Problem::refused, "{}; name another toolkit with --module", join(flags.obstacles, "; "));
  }

  Strings compiler = {banner.out, machine_architecture(), setup.node.glibc.value_or("")};
  append(compiler, setup.started.modules);
  append(compiler, order.launch_wrapper);

  const CachedBuild cached(allocation.site().builds(), build,
                           compiler_identity(compiler, setup.environment), flags.flags);
  std::optional<Path> program = cached.find();
  if (!program) {
    command.argv = nvcc_command("nvcc", build, flags.flags, cached.output());
    const bool compiled = co_await run(command);
    if (!compiled) {
      fail(Problem::refused, "it did not compile with nvcc {} on {}; see the messages above",
           format_version(*version), host_name());
    }
    program = cached.keep();
  }
  NewFile copy(std::move(target), k_private_program);
  copy.copy_from(*program);
  copy.commit(Durability::cached);
}

}  // namespace gpurun

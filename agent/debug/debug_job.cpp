#include "agent/debug/debug_job.hpp"

#include "agent/debug/gdbserver.hpp"
#include "agent/debug/meeting.hpp"
#include "agent/runner/node_environment.hpp"
#include "common/fit/nvidia.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

bool is_cudas(const std::optional<Path>& server) {
  return server && server->filename() == "cuda-gdbserver";
}

/// From the toolkit of that release; or else, if `any`, from the newest that has one.
Task<std::optional<Path>> search_toolkits(StartJob order, std::optional<Version> release,
                                          bool any) {
  order.spec.modules.clear();
  NodeEnvironment node(order);
  co_await node.log_in();
  std::vector<Toolkit> toolkits = co_await node.list_toolkits();
  const auto matches = [&](const Toolkit& toolkit) {
    return parse_version(toolkit.version).value_or(Version()).without_patch() == release;
  };
  std::ranges::sort(toolkits, std::greater(), [&](const Toolkit& toolkit) {
    return std::pair(matches(toolkit), parse_version(toolkit.version));
  });
  for (Toolkit& toolkit : toolkits) {
    if (!any && !matches(toolkit)) {
      break;
    }
    const bool loaded = co_await node.use(toolkit);
    if (auto server = find_gdbserver(node.variables()); loaded && is_cudas(server)) {
      co_return server;
    }
  }
  co_return std::nullopt;
}

/// The program's own toolkit may have none, or one that the user's cuda-gdb cannot talk to.
Task<std::optional<Path>> choose_gdbserver(const StartJob& order, const Environment& environment) {
  const std::optional<Path> at_hand = find_gdbserver(environment);
  const auto wanted = version_of(order.spec.debug.value().cuda);
  if (at_hand && (!wanted || (is_cudas(at_hand) && !order.spec.modules.empty()))) {
    co_return at_hand;
  }
  if (is_cudas(at_hand)) {
    const Command ask{.argv = {*at_hand, "--version"}, .environment = environment};
    const CommandResult banner = co_await capture(ask, "", 30s);
    if (cuda_gdb_release(banner.out) == wanted) {
      co_return at_hand;
    }
  }
  const auto better = co_await search_toolkits(order, wanted, !is_cudas(at_hand));
  co_return better ? better : at_hand;
}

}  // namespace

Task<Command> under_gdbserver(Command program, const StartJob& order,
                              const AllocationFolder& allocation) {
  std::optional<Path> server = Path();  // A container's own is looked for inside it.
  if (order.launch_wrapper.empty()) {
    server = co_await choose_gdbserver(order, program.environment.value());
  }
  if (!server) {
    fail_without_gdbserver();
  }
  Strings argv = {own_executable(), "gdbserver",
                  meeting_place(allocation, order.spec.debug.value().meeting), *server};
  append(argv, program.argv);
  program.argv = std::move(argv);
  co_return program;
}

}  // namespace gpurun

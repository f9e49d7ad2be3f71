#include "common/fit/advice.hpp"

#include "common/fit/build_flags.hpp"
#include "common/fit/nvidia.hpp"

namespace gpurun {
namespace {

/// The command to build with, if that release serves the node.
std::optional<std::string> recipe(Version cuda, const ProgramFacts& program,
                                  const NodeFacts& node) {
  const auto build = nvcc_flags({node}, {cuda, program.architecture});
  if (!build.obstacles.empty()) {
    return std::nullopt;
  }
  if (!build.flags.empty()) {
    return formatted("`nvcc {}`", join(build.flags, " "));
  }
  // With the GPU unknown the build relies on PTX, which an older driver cannot compile.
  const auto driver = driver_cuda(node);
  return driver && cuda.without_patch() > *driver ? std::nullopt
                                                  : std::optional<std::string>("its nvcc");
}

}  // namespace

std::string rebuild_advice(const ProgramFacts& program, const NodeFacts& node,
                           const FitContext& context) {
  // Where no nvcc was found, the user still has the one that built the program.
  const auto at_hand = version_of(context.nvcc ? context.nvcc : program.cuda_version);
  if (const auto command = at_hand ? recipe(*at_hand, program, node) : std::nullopt) {
    return formatted("rebuild it under CUDA {} with {}, or {}", format_version(*at_hand), *command,
                     k_source_route);
  }
  for (const Version release : toolkit_releases()) {
    if (const auto command = recipe(release, program, node)) {
      return formatted("install CUDA {}, the newest that {}, and rebuild with {}, or {}",
                       format_version(release),
                       driver_cuda(node) ? "works there" : "supports that GPU", *command,
                       k_source_route);
    }
  }
  return std::string(k_source_route);
}

}  // namespace gpurun

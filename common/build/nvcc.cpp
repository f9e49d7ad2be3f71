#include "common/build/nvcc.hpp"

#include "common/system.hpp"

namespace gpurun {
namespace {

bool names_targets(const std::string& argument) {
  const std::string option = split(argument, '=').front();
  return option == "-arch" || option == "--gpu-architecture" || option == "-gencode" ||
         option == "--generate-code";
}

}  // namespace

std::optional<Version> nvcc_version_in(std::string_view banner) {
  constexpr std::string_view k_before = "release ";
  const size_t place = banner.find(k_before);
  return place == std::string_view::npos ? std::nullopt
                                         : parse_version(banner.substr(place + k_before.size()));
}

Strings compiler_identity(Strings facts, const Environment& environment) {
  for (const char* name :
       {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "CPATH", "LIBRARY_PATH"}) {
    facts.push_back(variable(environment, name).value_or(""));
  }
  return facts;
}

Strings nvcc_command(const std::string& nvcc, const SourceBuild& build, const Strings& targets,
                     const Path& output) {
  Strings command = {nvcc};
  if (std::ranges::none_of(build.arguments, names_targets)) {
    append(command, targets);
  }
  append(command, build.arguments);
  append(command, {"-o", output});
  return command;
}

}  // namespace gpurun

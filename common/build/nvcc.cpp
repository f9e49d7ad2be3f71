#include "common/build/nvcc.hpp"

#include <unistd.h>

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

Strings paths_within(std::string_view text) {
  Strings paths = words(text, "=,:");
  append(paths, words(text, " =,:"));  // A space may be in a path, or between options.
  for (std::string& path : paths) {
    path.erase(0, path.starts_with("-I") || path.starts_with("-L") ? 2 : 0);
  }
  std::erase(paths, "");
  return paths;
}

Strings compiler_identity(Strings facts, const Environment& environment) {
  const auto is_own_folder = [](const std::string& path) {
    return access((path + "/.").c_str(), W_OK) == 0;
  };
  for (const char* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "CPATH",
                           "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"}) {
    const std::string value = variable(environment, name).value_or("");
    facts.push_back(std::ranges::any_of(paths_within(value), is_own_folder) ? random_hex(16)
                                                                            : value);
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

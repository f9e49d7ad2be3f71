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

bool is_editable(const Path& path) {
  // Root could write anywhere, but is no likelier than others to edit the toolkit.
  const bool is_installed =
      geteuid() == 0 && (path.native().starts_with("/usr/") || path.native().starts_with("/opt/"));
  return !is_installed && access(path.c_str(), W_OK) == 0 &&
         (is_directory(path) || access(path.c_str(), X_OK) != 0);
}

Strings compiler_identity(Strings facts, const Environment& environment) {
  for (const char* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "CPATH",
                           "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"}) {
    const std::string value = variable(environment, name).value_or("");
    Strings paths = paths_within(value);
    // An empty element of a path for headers stands for the current folder.
    if (!value.empty() && contains(":" + value + ":", "::") &&
        !std::string_view(name).starts_with("LIB")) {
      paths.emplace_back(".");
    }
    facts.push_back(std::ranges::any_of(paths, is_editable) ? random_hex(16) : value);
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

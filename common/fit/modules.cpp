#include "common/fit/modules.hpp"

#include <algorithm>
#include <set>

#include "common/fit/lists.hpp"
#include "common/fit/version.hpp"

namespace gpurun {
namespace {

/// Other software is numbered by year, and NVIDIA's drivers in hundreds.
constexpr int k_implausible_major = 20;

/// The CUDA release that the text starts with, as it is written there.
std::optional<std::string> release_in(std::string_view text) {
  const auto version = parse_version(text);
  if (!version || version->major == 0 || version->major >= k_implausible_major) {
    return std::nullopt;
  }
  return join(words(text.substr(0, text.find_first_not_of("0123456789.")), "."), ".");
}

/// What follows a toolkit's name in one part of a path: `-5.0` in `cuda-5.0`.
std::optional<std::string_view> after_toolkit_name(std::string_view part) {
  for (const std::string_view name : {"cudatoolkit", "cuda-toolkit", "cuda_toolkit", "cudacore",
                                      "nvidia-cuda", "cuda-sdk", "cuda"}) {
    if (part.starts_with(name)) {
      return part.substr(name.size());
    }
  }
  return std::nullopt;
}

/// From `cuda-5.0`, `cuda_11.2` or `cuda11.8`.
std::optional<std::string> release_in_name(std::string_view part) {
  auto rest = after_toolkit_name(part).value_or("");
  if (rest.starts_with('-') || rest.starts_with('_')) {
    rest.remove_prefix(1);
  }
  return release_in(rest);
}

/// EasyBuild's toolchains that include CUDA are named by date.
std::optional<std::string> toolchain_release(const Strings& parts) {
  static const std::map<std::string_view, std::string> releases{
      {"2017b", "9.0"},  {"2018a", "9.1"},  {"2018b", "9.2"}, {"2019a", "10.1"},
      {"2019b", "10.1"}, {"2020a", "11.0"}, {"2020b", "11.1"}};
  if (parts.size() < 2 || !lists({"fosscuda", "gcccuda", "gompic"}, parts[parts.size() - 2])) {
    return std::nullopt;
  }
  const auto release = releases.find(parts.back());
  return release == releases.end() ? std::nullopt : std::optional(release->second);
}

/// Folders that sort modules. Under any other, `cuda` names a flavour: `openmpi/cuda/4.1.1`.
bool is_category(std::string_view part) {
  static const Strings categories = words(
      "all apps compiler compilers core dev devel development gpu lang lib libraries library libs "
      "nvidia software system toolkit toolkits tools");
  return lists(categories, part);
}

std::optional<std::string> toolkit_release(const Strings& parts) {
  const auto name = std::ranges::find_if_not(parts, is_category);
  if (name == parts.end()) {
    return std::nullopt;
  }
  const auto next = name + 1 == parts.end() ? std::string() : *(name + 1);
  if (after_toolkit_name(*name) == "") {
    // Cray writes the HPC SDK's version first: cudatoolkit/23.9_12.2.
    const auto release = release_in(next);
    return release || !contains(next, "_") ? release : release_in(next.substr(next.find('_') + 1));
  }
  // Bright Cluster Manager has cuda11.8/toolkit/11.8.0 beside cuda11.8/blas/11.8.0.
  const bool whole_toolkit = next.empty() || next == "toolkit" || parse_version(next);
  return whole_toolkit ? release_in_name(*name) : std::nullopt;
}

}  // namespace

std::vector<Toolkit> toolkits_in_listing(std::string_view listing) {
  std::vector<Toolkit> toolkits;
  std::set<std::string> met;
  for (const auto& word : words(listing)) {
    const std::string name = word.substr(0, word.find_first_of("(<{"));
    const bool is_folder = name.starts_with('/') || name.ends_with('/');
    if (is_folder || !is_word(name, "/._+-") || !met.insert(name).second) {
      continue;
    }
    const Strings parts = split(lowercase(name), '/');
    if (const auto release = toolkit_release(parts)) {
      toolkits.push_back({.version = *release, .module = name});
    } else if (const auto bundled = toolchain_release(parts)) {
      toolkits.push_back({.version = *bundled, .module = name});
    }
  }
  // Of two with one version, the shorter name brings fewer other modules along.
  std::ranges::stable_sort(toolkits, {}, [](const Toolkit& toolkit) {
    return std::pair(parse_version(toolkit.version), toolkit.module->size());
  });
  return toolkits;
}

std::optional<Toolkit> toolkit_in_folder(const Path& folder) {
  const Strings parts = words(lowercase(folder.native()), "/");
  if (parts.empty()) {
    return std::nullopt;
  }
  const bool under_cuda = parts.size() > 1 && after_toolkit_name(parts[parts.size() - 2]) == "";
  const auto release = under_cuda ? release_in(parts.back()) : release_in_name(parts.back());
  if (!release) {
    return std::nullopt;
  }
  return Toolkit{.version = *release, .path = folder.native()};
}

}  // namespace gpurun

#include "common/fit/nvidia.hpp"

#include <algorithm>
#include <array>

#include "common/fit/lists.hpp"

namespace gpurun {
namespace {

struct Release {
  Version cuda;
  /// Not the full number that the release notes ask for: earlier drivers of a branch often work.
  int driver_branch = 0;
  Version ptx_isa;
};

// From the CUDA Toolkit release notes and the release history in the PTX ISA manual.
constexpr auto k_releases = std::to_array<Release>({
    {{5, 0}, 302, {3, 1}},  {{5, 5}, 319, {3, 2}},  {{6, 0}, 331, {4, 0}},  {{6, 5}, 340, {4, 1}},
    {{7, 0}, 346, {4, 2}},  {{7, 5}, 352, {4, 3}},  {{8, 0}, 361, {5, 0}},  {{9, 0}, 384, {6, 0}},
    {{9, 1}, 387, {6, 1}},  {{9, 2}, 396, {6, 2}},  {{10, 0}, 410, {6, 3}}, {{10, 1}, 418, {6, 4}},
    {{10, 2}, 440, {6, 5}}, {{11, 0}, 450, {7, 0}}, {{11, 1}, 455, {7, 1}}, {{11, 2}, 460, {7, 2}},
    {{11, 3}, 465, {7, 3}}, {{11, 4}, 470, {7, 4}}, {{11, 5}, 495, {7, 5}}, {{11, 6}, 510, {7, 6}},
    {{11, 7}, 515, {7, 7}}, {{11, 8}, 520, {7, 8}}, {{12, 0}, 525, {8, 0}}, {{12, 1}, 530, {8, 1}},
    {{12, 2}, 535, {8, 2}}, {{12, 3}, 545, {8, 3}}, {{12, 4}, 550, {8, 4}}, {{12, 5}, 555, {8, 5}},
    {{12, 6}, 560, {8, 5}}, {{12, 7}, 565, {8, 6}}, {{12, 8}, 570, {8, 7}}, {{12, 9}, 575, {8, 8}},
    {{13, 0}, 580, {9, 0}}, {{13, 1}, 590, {9, 1}}, {{13, 2}, 595, {9, 2}}, {{13, 3}, 610, {9, 3}},
});

/// Drivers report it, but no such toolkit was published.
constexpr Version k_driver_only_release{12, 7};
constexpr Version k_first_minor_compatible{11, 0};

struct NvccTarget {
  Version capability;
  Version first;
  Version last = k_end_of_tables;
  /// Part of a system on a chip: its code is a poor choice for any other GPU.
  bool integrated = false;
};

constexpr auto k_nvcc_targets = std::to_array<NvccTarget>({
    {{1, 3}, {5, 0}, {6, 5}},
    {{2, 0}, {5, 0}, {8, 0}},
    {{3, 0}, {5, 0}, {10, 2}},
    {{3, 5}, {5, 0}, {11, 8}},
    {{3, 7}, {7, 0}, {11, 8}},
    {{5, 0}, {6, 0}, {12, 9}},
    {{5, 2}, {7, 0}, {12, 9}},
    {{5, 3}, {7, 5}, {12, 9}, true},
    {{6, 0}, {8, 0}, {12, 9}},
    {{6, 1}, {8, 0}, {12, 9}},
    {{6, 2}, {8, 0}, {12, 9}, true},
    {{7, 0}, {9, 0}, {12, 9}},
    {{7, 2}, {9, 2}, {12, 9}, true},
    {{7, 5}, {10, 0}},
    {{8, 0}, {11, 0}},
    {{8, 6}, {11, 1}},
    {{8, 7}, {11, 4}, k_end_of_tables, true},
    {{8, 9}, {11, 8}},
    {{9, 0}, {11, 8}},
    {{10, 0}, {12, 8}},
    {{10, 3}, {12, 9}},
    {{11, 0}, {13, 0}, k_end_of_tables, true},
    {{12, 0}, {12, 8}},
    {{12, 1}, {12, 9}},
});

/// Until this release, every soname ended in the release's own number.
constexpr Version k_last_named_after_release{10, 0};
constexpr Version k_first_named_after_major{12, 0};

struct Soname {
  std::string_view family;
  std::string_view suffix;
  Version first;
  Version last;
};

/// Later sonames, except those that end in the release's major version.
constexpr auto k_sonames = std::to_array<Soname>({
    {"libcudart", "10.1", {10, 1}, {10, 1}},
    {"libcudart", "10.2", {10, 2}, {10, 2}},
    {"libcudart", "11.0", {11, 0}, {11, 8}},
    {"libcublas", "10", {10, 1}, {10, 2}},
    {"libcublas", "11", {11, 0}, {11, 8}},
    {"libnpp", "10", {10, 1}, {10, 2}},
    {"libnpp", "11", {11, 0}, {11, 8}},
    {"libnvjpeg", "11", {11, 0}, {11, 8}},
    {"libnvrtc", "11.2", {11, 2}, {11, 8}},
    {"libcufft", "10", {10, 1}, {11, 8}},
    {"libcufft", "11", {12, 0}, {12, 9}},
    {"libcufft", "12", {13, 0}, k_end_of_tables},
    {"libcurand", "10", {10, 1}, k_end_of_tables},
    {"libcusolver", "10", {10, 1}, {11, 0}},
    {"libcusolver", "11", {11, 1}, {12, 9}},
    {"libcusolver", "12", {13, 0}, k_end_of_tables},
    {"libcusparse", "10", {10, 1}, {10, 2}},
    {"libcusparse", "11", {11, 0}, {11, 8}},
    {"libcusparse", "12", {12, 0}, k_end_of_tables},
});

/// `libcublas` for libcublasLt. Libraries that are released apart, such as cuSPARSELt, have none.
std::optional<std::string_view> family_of(std::string_view name) {
  static const std::map<std::string_view, Strings> families{
      {"libcudart", {""}}, {"libcublas", {"", "Lt"}},   {"libcufft", {"", "w"}},
      {"libcurand", {""}}, {"libcusolver", {"", "Mg"}}, {"libcusparse", {""}},
      {"libnvjpeg", {""}}, {"libnvrtc", {""}},          {"libnvJitLink", {""}}};
  for (const auto& [family, endings] : families) {
    if (name.starts_with(family) && lists(endings, name.substr(family.size()))) {
      return family;
    }
  }
  return name.starts_with("libnpp") ? std::optional<std::string_view>("libnpp") : std::nullopt;
}

}  // namespace

std::optional<Version> driver_cuda(const NodeFacts& node) {
  if (const auto reported = version_of(node.driver_cuda)) {
    return reported;
  }
  std::optional<Version> newest;
  if (const auto driver = version_of(node.driver)) {
    for (const auto& release : k_releases) {
      if (release.driver_branch <= driver->major) {
        newest = release.cuda;
      }
    }
  }
  return newest;
}

Version driver_cuda_needed(Version runtime) {
  return runtime >= k_first_minor_compatible ? Version{runtime.major} : runtime.without_patch();
}

bool driver_may_run(std::optional<Version> driver, Version runtime) {
  return !driver || runtime > k_end_of_tables || *driver >= driver_cuda_needed(runtime);
}

std::optional<int> first_driver_branch(Version cuda) {
  const auto* release = std::ranges::find(k_releases, cuda.without_patch(), &Release::cuda);
  return release == k_releases.end() ? std::nullopt : std::optional(release->driver_branch);
}

std::optional<Version> first_cuda_for_ptx(Version isa) {
  const auto* release = std::ranges::lower_bound(k_releases, isa, {}, &Release::ptx_isa);
  return release == k_releases.end() ? std::nullopt : std::optional(release->cuda);
}

std::optional<Version> cuda_gdb_release(std::string_view banner) {
  // "NVIDIA (R) cuda-gdb 12.9", or "NVIDIA (R) CUDA gdbserver" and then "12.9 release".
  const size_t start = banner.find("NVIDIA (R)");
  const size_t number = banner.find_first_of("0123456789", start);
  return number == std::string_view::npos ? std::nullopt : parse_version(banner.substr(number));
}

std::vector<Version> toolkit_releases() {
  std::vector<Version> releases;
  for (const auto& release : k_releases) {
    if (release.cuda != k_driver_only_release) {
      releases.insert(releases.begin(), release.cuda);
    }
  }
  return releases;
}

std::optional<Version> nvcc_target(Version nvcc, Version capability) {
  const Version release = std::min(nvcc.without_patch(), k_end_of_tables);
  std::optional<Version> best;
  for (const auto& target : k_nvcc_targets) {
    const bool serves =
        target.capability == capability || (target.capability < capability && !target.integrated);
    if (serves && target.first <= release && release <= target.last) {
      best = target.capability;
    }
  }
  return best;
}

std::optional<LibraryReleases> releases_with(std::string_view soname) {
  constexpr std::string_view k_infix = ".so.";
  const size_t infix = soname.find(k_infix);
  const auto family = family_of(soname.substr(0, infix));
  if (!family || infix == std::string_view::npos) {
    return std::nullopt;
  }
  const auto suffix = soname.substr(infix + k_infix.size());
  const bool needs_driver = family != "libnvrtc" && family != "libnvJitLink";
  for (const auto& known : k_sonames) {
    if (known.family == family && known.suffix == suffix) {
      return LibraryReleases{known.first, known.last, needs_driver};
    }
  }

  const auto number = parse_version(suffix);
  if (!number) {
    return std::nullopt;
  }
  if (contains(suffix, ".") && *number <= k_last_named_after_release) {
    return LibraryReleases{*number, *number, needs_driver};
  }
  const bool follows_major =
      !lists({"libcufft", "libcurand", "libcusolver", "libcusparse"}, *family);
  if (follows_major && *number >= k_first_named_after_major) {
    return LibraryReleases{*number, {number->major, k_end_of_tables.minor}, needs_driver};
  }
  return std::nullopt;
}

}  // namespace gpurun

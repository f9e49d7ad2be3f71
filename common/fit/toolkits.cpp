#include "common/fit/toolkits.hpp"

#include <algorithm>
#include <tuple>

#include "common/fit/lists.hpp"
#include "common/fit/nvidia.hpp"

namespace gpurun {
namespace {

/// Lower is better.
auto rank(const Toolkit& toolkit, const ToolkitNeeds& needs) {
  int missing = 0;
  int to_ship = 0;
  for (const auto& library : needs.libraries) {
    const Answer answer = supplies(toolkit, library, needs);
    missing += !library.blob && answer == Answer::no ? 1 : 0;
    to_ship += library.blob && answer != Answer::yes ? 1 : 0;
  }
  const Version have = parse_version(toolkit.version).value_or(Version{});
  const Version want = needs.cuda.value_or(k_end_of_tables);
  // A newer minor release has all that the program can call; an older one may not.
  const bool older = have < want.without_patch();
  const int minor_distance = needs.minor_known && !older ? have.minor : -have.minor;
  return std::tuple(missing, to_ship, std::abs(have.major - want.major), older, minor_distance,
                    -have.patch, !toolkit.module);
}

void sort_best_first(std::vector<Toolkit>& toolkits, const ToolkitNeeds& needs) {
  std::ranges::stable_sort(toolkits, {}, [&](const auto& toolkit) { return rank(toolkit, needs); });
}

}  // namespace

ToolkitNeeds toolkit_needs(const ProgramFacts& program, const std::vector<Library>& libraries,
                           const NodeFacts& node) {
  ToolkitNeeds needs{.cuda = version_of(program.cuda_version),
                     .minor_known = contains(program.cuda_version.value_or(""), ".")};
  for (const auto& library : libraries) {
    if (library.kind == LibraryKind::toolkit &&
        !(node.libraries && lists(*node.libraries, library.soname))) {
      needs.libraries.push_back(library);
    }
  }
  return needs;
}

Answer supplies(const Toolkit& toolkit, const Library& library, const ToolkitNeeds& needs) {
  const auto version = parse_version(toolkit.version);
  if (library.blob && version && needs.cuda) {
    // Minor releases add runtime functions that nvcc's own code calls. The other libraries can keep
    // their soname over a major release, but those of two releases do not mix.
    const bool is_runtime = library.soname.starts_with("libcudart.");
    if (*version < (is_runtime ? needs.cuda->without_patch() : Version{needs.cuda->major})) {
      return Answer::no;
    }
  }
  if (toolkit.libraries) {
    return lists(*toolkit.libraries, library.soname) ? Answer::yes : Answer::no;
  }
  const auto releases = releases_with(library.soname);
  if (!version || !releases || *version > k_end_of_tables) {
    return Answer::maybe;
  }
  const bool within = releases->first <= *version && version->without_patch() <= releases->last;
  return within ? Answer::yes : Answer::no;
}

std::vector<Toolkit> useful_toolkits(std::vector<Toolkit> toolkits, const ToolkitNeeds& needs,
                                     std::optional<Version> driver) {
  std::erase_if(toolkits, [&](const Toolkit& toolkit) {
    const auto version = parse_version(toolkit.version);
    if (version && !driver_may_run(driver, *version) && toolkit.forward_compatible != true) {
      return true;
    }
    const bool matches = version && needs.cuda && version->major == needs.cuda->major;
    return !matches && std::ranges::none_of(needs.libraries, [&](const Library& library) {
      // Loading another release on the off chance is worth it only as a last resort.
      const Answer answer = supplies(toolkit, library, needs);
      return answer == Answer::yes || (answer == Answer::maybe && (!library.blob || !version));
    });
  });
  sort_best_first(toolkits, needs);
  return toolkits;
}

std::vector<Toolkit> lifting_toolkits(std::vector<Toolkit> toolkits, const ToolkitNeeds& needs,
                                      Version driver_needed) {
  std::erase_if(toolkits, [&](const Toolkit& toolkit) {
    return toolkit.forward_compatible == false || parse_version(toolkit.version) < driver_needed;
  });
  sort_best_first(toolkits, needs);
  std::ranges::stable_partition(
      toolkits, [](const Toolkit& toolkit) { return toolkit.forward_compatible == true; });
  return toolkits;
}

}  // namespace gpurun

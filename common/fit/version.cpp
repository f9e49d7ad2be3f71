#include "common/fit/version.hpp"

#include <charconv>

namespace gpurun {

std::optional<Version> parse_version(std::string_view text) {
  text = text.substr(0, text.find_first_not_of("0123456789."));
  Version version;
  for (int* part : {&version.major, &version.minor, &version.patch}) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), *part);
    if (error != std::errc()) {
      return part == &version.major ? std::nullopt : std::optional(version);
    }
    text = {end == text.end() ? end : end + 1, text.end()};
  }
  return version;
}

std::optional<Version> version_of(const std::optional<std::string>& fact) {
  return fact ? parse_version(*fact) : std::nullopt;
}

std::string format_version(Version version) {
  return formatted("{}.{}", version.major, version.minor);
}

}  // namespace gpurun

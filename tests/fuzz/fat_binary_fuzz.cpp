#include "common/binary/fat_binary.hpp"
#include "tests/fuzz/target.hpp"

void gpurun::fuzz(std::string_view input) {
  // Each section gets memory of its own, so that a read past its end is caught.
  Strings sections;
  constexpr std::string_view k_separator = "NEXT SECTION";
  for (size_t end = 0; (end = input.find(k_separator)) != std::string_view::npos;) {
    sections.emplace_back(input.substr(0, end));
    input.remove_prefix(end + k_separator.size());
  }
  sections.emplace_back(input);
  sections.resize(3);
  read_fat_binaries({sections[0], sections[1], sections[2]});
}

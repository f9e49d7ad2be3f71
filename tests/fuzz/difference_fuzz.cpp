#include <cstdlib>

#include "common/transfer/difference.hpp"
#include "tests/fuzz/target.hpp"

/// The halves are a base and a new version; and, to the receiver, a base and a damaged delta.
void gpurun::fuzz(std::string_view input) {
  const std::string_view base = input.substr(0, input.size() / 2);
  const std::string_view rest = input.substr(base.size());
  if (add_back(subtract(rest, base), base) != rest) {
    std::abort();
  }
  add_back({std::string(rest), base.empty() ? 0U : static_cast<unsigned char>(base[0])}, base);
}

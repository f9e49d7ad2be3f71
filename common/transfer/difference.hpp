// A stretch of a file as its difference from a range of the previous version.
//
// Relinking changes an address every few bytes, which ends an exact match, but changes most of them
// by the same amount. So parts are matched roughly and subtracted bytewise, as bsdiff does; that
// leaves zeros and repeats, which compress well.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace gpurun {

/// A table of matches, each three 32-bit numbers, and then the stretch with those subtracted. Any
/// front part of it that includes the table stands for the front of the stretch.
struct Difference {
  std::string bytes;
  uint32_t table_size = 0;
};

Difference subtract(std::string_view stretch, std::string_view base);
/// The stretch; nothing if the table makes no sense.
std::optional<std::string> add_back(Difference difference, std::string_view base);

/// Tells whether both sides have the same base.
uint32_t base_checksum(std::string_view base);

}  // namespace gpurun

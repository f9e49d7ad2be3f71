// Which small files travel together, as one pack.
#pragma once

#include "client/folder/selection.hpp"

namespace gpurun {

constexpr uint64_t k_max_packed_size = 64 * k_kib;

/// Places in `files`, which are sorted by path. There are none unless many files are small, and
/// `apart` is in none. Borders depend on the paths alone, as far as sizes allow, so a file that is
/// changed, added or removed leaves the other groups as they were.
std::vector<std::vector<uint32_t>> group_for_packs(const std::vector<SelectedFile>& files,
                                                   std::string_view apart);

}  // namespace gpurun

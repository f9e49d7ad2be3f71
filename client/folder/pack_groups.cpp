#include "client/folder/pack_groups.hpp"

#include <algorithm>
#include <numeric>
#include <span>

namespace gpurun {
namespace {

/// Up to here, a blob for each file costs little, and is shared with other projects.
constexpr size_t k_most_unpacked = 32;
/// Bounds what is read again when one tiny file changes.
constexpr size_t k_most_in_pack = 512;

struct SmallFile {
  uint32_t place = 0;
  uint64_t size = 0;
  size_t path_hash = 0;
};

void split_to_fit(std::span<const SmallFile> files, std::vector<std::vector<uint32_t>>& groups) {
  const uint64_t size = std::transform_reduce(files.begin(), files.end(), uint64_t{0}, std::plus(),
                                              std::mem_fn(&SmallFile::size));
  if (size <= k_max_pack_size && files.size() <= k_most_in_pack) {
    std::ranges::transform(files, std::back_inserter(groups.emplace_back()), &SmallFile::place);
    return;
  }
  const auto border = std::ranges::min_element(files.subspan(1), {}, &SmallFile::path_hash);
  split_to_fit({files.begin(), border}, groups);
  split_to_fit({border, files.end()}, groups);
}

}  // namespace

std::vector<std::vector<uint32_t>> group_for_packs(const std::vector<SelectedFile>& files,
                                                   std::string_view apart) {
  std::vector<SmallFile> small;
  for (uint32_t place = 0; place < files.size(); ++place) {
    const SelectedFile& file = files[place];
    if (file.stamp.size <= k_max_packed_size && file.path != apart) {
      small.push_back({place, file.stamp.size, std::hash<std::string>()(file.path)});
    }
  }
  std::vector<std::vector<uint32_t>> groups;
  if (small.size() > k_most_unpacked) {
    split_to_fit(small, groups);
  }
  return groups;
}

}  // namespace gpurun

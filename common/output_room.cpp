#include "common/output_room.hpp"

#include "schema/units.hpp"

namespace gpurun {

bool would_crowd_disk(const Path& folder, uint64_t size, uint64_t more) {
  constexpr uint64_t k_step = 16 * k_mib;
  constexpr uint64_t k_left_for_others = 128 * k_mib;
  if (size / k_step == (size + more) / k_step) {
    return false;
  }
  std::error_code unknown;  // Then all sizes are the largest.
  const std::filesystem::space_info disk = space(folder, unknown);
  return disk.capacity > 0 && disk.available < k_left_for_others;  // FUSE may report nothing.
}

}  // namespace gpurun

// Finds where a stretch of a file lay in that file's previous version, the base.
#pragma once

#include "schema/transfer.hpp"

namespace gpurun {

/// Remembers anchors: places that are chosen by the bytes before them, and so move with those
/// bytes. The larger the base, the sparser they are, which keeps the index at a few megabytes.
class BaseIndex {
 public:
  /// Reads all of `file`, unless it is small enough to serve whole for every stretch.
  BaseIndex(int file, Blob base);

  struct Match {
    /// How much of the front of the stretch the range serves; the rest came from elsewhere.
    size_t length = 0;
    BaseRange range;
    /// False if the range is only a guess: that the stretch has moved as far as the one before.
    bool anchored = false;
  };
  /// `stretch` is at `offset` in the new version, and at most k_max_stretch long.
  Match match(std::string_view stretch, uint64_t offset);

 private:
  struct Anchor {
    uint64_t hash = 0;
    int64_t offset = 0;
  };

  std::optional<int64_t> offset_of(uint64_t hash) const;

  Blob m_base;
  /// A place is an anchor if its hash is below this.
  uint64_t m_threshold;
  /// Sorted by hash.
  std::vector<Anchor> m_anchors;
  /// Offset in the base less offset in the new version, at the last anchor that was matched.
  int64_t m_shift = 0;
};

}  // namespace gpurun

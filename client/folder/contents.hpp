// Hashes a job's files, and puts the small ones in packs.
#pragma once

#include "client/folder/hash_index.hpp"

namespace gpurun {

struct Contents {
  /// One for each selected file.
  std::vector<FileContent> files;
  std::vector<Pack> packs;
};

/// Reads each file once at most, and none if nothing in its pack has changed. The program and
/// scripts stay out of the packs: the one is rebuilt often, and the others may need mending.
Contents hash_selection(const Selection& selection, HashIndex& index);

}  // namespace gpurun

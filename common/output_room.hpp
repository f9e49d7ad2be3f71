// Keeps one job's output from taking the last of a disk that other jobs need too.
#pragma once

#include "schema/text.hpp"

namespace gpurun {

/// Whether an output of `size` bytes has to stop before `more` are added in `folder`. Never for a
/// small one, and the disk is looked at only now and then.
bool would_crowd_disk(const Path& folder, uint64_t size, uint64_t more);

}  // namespace gpurun

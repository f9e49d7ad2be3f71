// What one link has learnt of the blobs at its site. If it is wrong, the site says so, and is
// asked.
#pragma once

#include "server/store/blob_store.hpp"

namespace gpurun {

struct SiteBlobs {
  /// Hashes of those that are there, or on their way.
  std::set<std::string> present;
  /// Those that some job is about to send.
  std::set<std::string> sending;
  Event sent;
  /// On the login node: a GPU node may not see them yet. An earlier link may have, just now.
  Deadline last_written = Clock::now();
  TrimSchedule trim_schedule;
};

}  // namespace gpurun

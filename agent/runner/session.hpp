// What the jobs of one allocation share.
#pragma once

#include "agent/allocation_folder.hpp"
#include "agent/exchange.hpp"
#include "agent/runner/environment_fit.hpp"
#include "agent/runner/line_buffering.hpp"
#include "agent/workspace/workspace.hpp"
#include "common/transfer/blob_cache.hpp"

namespace gpurun {

struct Session {
  AllocationFolder folder;
  Duration file_delay;
  Deadline started = Clock::now();
  std::shared_ptr<Exchange> exchange = std::make_shared<Exchange>(folder.records());

  std::optional<HoldTerms> hold;
  /// These two once the allocation is claimed.
  std::optional<BlobCache> blobs;
  std::optional<LineBufferPreload> preload;
  Environments environments;
  /// The last job's folder, if it left nothing there: the next one's is mostly the same.
  std::optional<Workspace> spare;

  Duration age() const { return std::chrono::ceil<Duration>(Clock::now() - started); }
};

}  // namespace gpurun

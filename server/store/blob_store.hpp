// The gateway's copies of uploaded files, under a size limit.
#pragma once

#include "common/async.hpp"
#include "common/home.hpp"
#include "common/transfer/blob_cache.hpp"

namespace gpurun {

/// Says when a cache has grown enough to be worth looking through.
class TrimSchedule {
 public:
  void add(uint64_t bytes) { m_added += bytes; }
  /// True the first time, and then once for each such growth.
  bool take_turn(ByteSize limit);

 private:
  uint64_t m_added = UINT64_MAX / 2;
};

class BlobStore : public BlobCache {
 public:
  explicit BlobStore(const Home& home);

  /// For a blob that arrives in pieces.
  PartialBlob begin(const Blob& blob);
  void note_added(uint64_t bytes) { m_schedule.add(bytes); }

  Task<> trim_if_due(std::function<std::set<std::string>()> needed);

 private:
  Path m_folder;
  Path m_settings_file;
  TrimSchedule m_schedule;
};

}  // namespace gpurun

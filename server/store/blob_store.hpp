// The gateway's copies of uploaded files, under a size limit.
#pragma once

#include "common/async.hpp"
#include "common/home.hpp"
#include "common/transfer/blob_cache.hpp"
#include "server/quota.hpp"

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
  /// Just before so many bytes are written, in so many new files. Throws if they pass the quota.
  void admit(uint64_t bytes, size_t files = 0);
  /// Until `write` has run, and the names that it gave are on the disk.
  Task<> write_durably(std::function<void()> write) const;
  /// For all of this user's state, not only the blobs.
  Quota& quota() const { return m_quota; }

  Task<> trim_if_due(std::function<std::set<std::string>()> needed);

 private:
  Path m_folder;
  Path m_settings_file;
  TrimSchedule m_schedule;
  mutable Quota m_quota;
};

}  // namespace gpurun

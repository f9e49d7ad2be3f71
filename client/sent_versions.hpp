// Copies of what went to a remote gateway, as the bases for the next deltas:
//
//   blobs/        a cache like the gateway's, under a size limit
//   names/HASH    for each name of delta_names(), a symlink to its last blob
#pragma once

#include "client/package.hpp"
#include "common/transfer/blob_cache.hpp"
#include "common/transfer/blob_encoder.hpp"

namespace gpurun {

class SentVersions {
 public:
  SentVersions(const Path& folder, std::map<std::string, Strings> names);

  /// Copies the sources in, unless they are too large to keep, and finds their bases. Blocks.
  std::vector<OutgoingBlob> prepare(const BlobSources& sources) const;
  /// Once the gateway has them.
  void remember(const std::vector<OutgoingBlob>& blobs) const;

 private:
  void copy_in(const BlobSources& batch) const;
  /// The symlinks for a blob's names.
  std::vector<Path> links_of(const Blob& blob) const;
  std::optional<LocalBlob> base_for(const Blob& blob) const;

  Path m_links;
  BlobCache m_blobs;
  std::map<std::string, Strings> m_names;
};

}  // namespace gpurun

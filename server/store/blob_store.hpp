// Uploaded files, named by hash.
#pragma once

#include "common/blob_file.hpp"

namespace gpurun {

class BlobStore {
 public:
  explicit BlobStore(Path folder);

  /// Nothing if it is not here.
  std::optional<uint64_t> size_of(const std::string& sha256) const;
  Fd open(const std::string& sha256) const;
  std::unique_ptr<BlobFile> create(const std::string& sha256) const;
  void remove(const std::string& sha256) const;
  /// Removes half-written files, and the blobs that `is_needed` does not claim.
  void sweep(const std::function<bool(const std::string&)>& is_needed) const;

 private:
  Path path_of(const std::string& sha256) const;

  Path m_folder;
};

}  // namespace gpurun

// The site's store of uploaded files, named by hash.
#pragma once

#include "common/async.hpp"
#include "common/blob_file.hpp"

namespace gpurun {

class BlobCache {
 public:
  explicit BlobCache(Path folder) : m_folder(std::move(folder)) {}

  /// True if `sender` has to send it: it is neither here nor on its way for another allocation.
  bool expect(const Blob& blob, const std::string& sender);
  void add_chunk(const Blob& blob, std::string_view bytes);
  /// Forgets what `sender` has not finished.
  void abandon(const std::string& sender);

  /// Waits for the blob if it is on its way, and gives it a second name.
  /// Throws Problem::missing_blobs if it has to be sent after all.
  Task<> pin(const Blob& blob, const Path& name);
  void remove(const std::string& sha256);

 private:
  struct Arrival {
    std::string sender;
    std::unique_ptr<BlobFile> file;
  };

  bool has(const Blob& blob) const;

  Path m_folder;
  std::map<std::string, Arrival> m_arriving;
  Event m_changed;
};

}  // namespace gpurun

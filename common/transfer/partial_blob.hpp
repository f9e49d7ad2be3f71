// A blob on its way into a cache: a file `partial/HASH.WRITER`, which outlives its writer.
#pragma once

#include "common/fd.hpp"
#include "common/sha256.hpp"

namespace gpurun {

class PartialBlob {
 public:
  /// Starts an empty one in the cache at `folder`.
  PartialBlob(Path folder, Blob blob);
  /// Takes over one that holds at least `offset` bytes, to go on from there. Renaming it is the
  /// claim, as NFS may have no locks. Throws Problem::missing_blobs if there is none.
  static PartialBlob resume(const Path& folder, const Blob& blob, uint64_t offset);

  struct Found {
    Path path;
    std::string sha256;
    uint64_t size = 0;
  };
  static std::vector<Found> list(const Path& folder);

  uint64_t size() const { return m_size; }
  /// False once another writer has taken it over, or it was removed.
  bool is_ours() const;

  // These discard the file when they fail.
  void write(std::string_view bytes);
  /// Checks the hash, puts the content on the disk and gives it its name.
  void commit();

  /// commit() in steps, for a caller that syncs many at once in between.
  void close_verified(bool sync);
  void publish();

  void discard() noexcept;

 private:
  PartialBlob(Path folder, Blob blob, const std::optional<Path>& earlier);
  [[noreturn]] void fail_to_write();

  Path m_folder;
  Blob m_blob;
  Path m_path;
  Fd m_file;
  Sha256 m_hash;
  uint64_t m_size = 0;
  bool m_resumed;
};

}  // namespace gpurun

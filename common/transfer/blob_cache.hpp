// A folder of files named by their SHA-256, which processes on several machines may share.
// Whatever has such a name is whole and verified, after a power cut too.
#pragma once

#include <mutex>
#include <set>
#include <span>

#include "common/transfer/partial_blob.hpp"
#include "schema/transfer.hpp"

namespace gpurun {

/// Every call blocks, and may be made from any thread.
class BlobCache {
 public:
  /// Makes the folder.
  explicit BlobCache(Path folder);

  /// Throws Problem::invalid unless `sha256` is a hash.
  Path path_of(const std::string& sha256) const;
  bool has(const Blob& blob) const;
  /// Lists each missing blob once.
  MissingBlobs find(const FindBlobs& request) const;

  /// Takes a BlobPiece or a BlobBatch; what is here already is skipped. Problem::missing_blobs
  /// means that a base or an earlier piece is not here: ask find(), then send with no base.
  void take(const Frame& frame);

  // Unlike take(), these return only once the name is on the disk as well.
  /// `read` yields the next bytes, and none at the end. Throws Problem::invalid for wrong ones.
  void store(const Blob& blob, const std::function<std::string_view()>& read) const;
  /// Many small blobs with one sync. Returns what they hash to, in order.
  std::vector<Blob> store_all(std::span<const std::string_view> contents) const;

  /// Marks them as used now, except those under 64 KiB, which are cheaper to send again.
  void touch(const std::vector<Blob>& blobs) const;
  /// Drops the least recently used blobs and partial files until the rest fits in `limit` bytes,
  /// but none that `needed` names or that was used in the last 10 minutes. Calls `needed` at most
  /// once. Returns the hashes of the blobs that it dropped.
  Strings trim(uint64_t limit, const std::function<std::set<std::string>()>& needed) const;
  void remove(const Strings& hashes) const;

 private:
  void take_piece(const BlobPiece& piece, std::string_view body);
  void take_batch(const BlobBatch& batch, std::string_view body) const;
  std::string unpack(const BlobPiece& piece, std::string_view body) const;
  std::string read_base(const BaseRange& range) const;
  PartialBlob writer_for(const BlobPiece& piece);
  std::vector<Blob> add_all(std::span<const std::string_view> contents) const;

  Path m_folder;
  std::mutex m_arriving_mutex;
  /// By hash. Keeping them open saves hashing the earlier pieces again.
  std::map<std::string, PartialBlob> m_arriving;
};

}  // namespace gpurun

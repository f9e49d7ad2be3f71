// Messages that bring blobs to a gateway, a relay or a runner.
#pragma once

#include "schema/blob.hpp"
#include "schema/frame.hpp"

namespace gpurun {

struct Done;

/// The most that one message may unpack to, and the longest range of a base that it may draw on.
/// They bound the memory of both sides, whatever the size of a file.
constexpr uint64_t k_max_stretch = 4 * k_mib;
constexpr uint64_t k_max_base_range = 8 * k_mib;
/// What the messages in one request to the gateway may unpack to.
constexpr uint64_t k_max_unpacked_request = 64 * k_mib;

struct MissingBlob {
  Blob blob;
  /// What an interrupted upload has left: the offset to go on from.
  uint64_t received = 0;
};
BOOST_DESCRIBE_STRUCT(MissingBlob, (), (blob, received))

struct MissingBlobs {
  std::vector<MissingBlob> blobs;
};
BOOST_DESCRIBE_STRUCT(MissingBlobs, (), (blobs))

struct FindBlobs {
  static constexpr auto k_kind = FrameKind::find_blobs;
  using Reply = MissingBlobs;
  std::vector<Blob> blobs;
};
BOOST_DESCRIBE_STRUCT(FindBlobs, (), (blobs))

/// A part of a blob that the receiver has.
struct BaseRange {
  Blob blob;
  uint64_t offset = 0;
  uint64_t size = 0;
  /// Shows up a damaged base at once, and not only by the hash of the whole result.
  uint32_t checksum = 0;
};
BOOST_DESCRIBE_STRUCT(BaseRange, (), (blob, offset, size, checksum))

/// `size` bytes of the blob from `offset` on; a blob's pieces come in order. The body is one zstd
/// frame of those bytes or, with a `base`, of their difference from it, which begins with a table
/// (common/transfer/difference.hpp).
struct BlobPiece {
  static constexpr auto k_kind = FrameKind::blob_piece;
  using Reply = Done;
  Blob blob;
  uint64_t offset = 0;
  uint64_t size = 0;
  std::optional<BaseRange> base;
  uint32_t table_size = 0;
};
BOOST_DESCRIBE_STRUCT(BlobPiece, (), (blob, offset, size, base, table_size))

/// The body is one zstd frame of whole blobs, end to end. The receiver works out their hashes.
struct BlobBatch {
  static constexpr auto k_kind = FrameKind::blob_batch;
  using Reply = Done;
  std::vector<uint32_t> sizes;
};
BOOST_DESCRIBE_STRUCT(BlobBatch, (), (sizes))

}  // namespace gpurun

// Turns blobs into the messages that a BlobCache takes: deltas, compressed pieces and batches.
#pragma once

#include <deque>

#include "common/fd.hpp"
#include "common/transfer/base_index.hpp"
#include "common/transfer/compression.hpp"

namespace gpurun {

/// Asking the receiver first costs a round trip, which is more than sending this much again would.
constexpr uint64_t k_ask_above = 8 * k_mib;

struct LocalBlob {
  Blob blob;
  Path path;
};

struct OutgoingBlob {
  LocalBlob target;
  /// The previous version, which the receiver has. One that is gone from its path is not used.
  std::optional<LocalBlob> base;
  /// MissingBlob::received.
  uint64_t offset = 0;
};

struct BlobMessage {
  FrameKind kind{};
  std::string message;
  std::string body;
  /// The bytes of blobs that it stands for.
  uint64_t progress = 0;

  Frame frame(uint32_t call = 0) const { return {kind, call, message, body}; }
};

class BlobEncoder {
 public:
  explicit BlobEncoder(std::vector<OutgoingBlob> blobs);

  /// What the messages' `progress` adds up to.
  uint64_t total() const { return m_total; }
  bool done() const { return m_small.empty() && m_large.empty(); }
  /// Nothing once done. Blocks: the first piece of a delta has to read all of the base.
  std::optional<BlobMessage> next();

 private:
  /// The blob at the front of `m_large`, once its first piece is made.
  struct Current {
    Fd target;
    Fd base;
    std::optional<BaseIndex> index;
    /// Twice the last piece, so that little is read and searched only to be left for the next.
    uint64_t stretch_size = k_max_stretch;
    bool incompressible = false;
  };

  static Current open(const OutgoingBlob& blob);
  BlobMessage next_batch();
  BlobMessage next_piece();

  std::deque<LocalBlob> m_small;
  std::deque<OutgoingBlob> m_large;
  std::optional<Current> m_current;
  Compressor m_compressor;
  uint64_t m_total = 0;
};

}  // namespace gpurun

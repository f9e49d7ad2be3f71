#include "common/transfer/blob_encoder.hpp"

#include <fcntl.h>

#include <algorithm>

#include "common/sha256.hpp"
#include "common/transfer/difference.hpp"

namespace gpurun {
namespace {

constexpr uint64_t k_max_batched_size = 128 * k_kib;
/// Below this, a piece's own message and sync cost more than a delta saves.
constexpr uint64_t k_min_delta_size = 4 * k_kib;
/// The receiver makes a file for each, and attends to nothing else meanwhile.
constexpr size_t k_max_batch_count = 1000;

[[noreturn]] void fail_damaged(const LocalBlob& file) {
  fail(Problem::system,
       "{} is damaged or has changed; submit again, after removing it if it is gpurun's own copy",
       file.path);
}

}  // namespace

BlobEncoder::BlobEncoder(std::vector<OutgoingBlob> blobs) {
  for (OutgoingBlob& blob : blobs) {
    const uint64_t size = blob.target.blob.size;
    if (blob.offset >= size) {
      blob.offset = 0;
    }
    m_total += size - blob.offset;
    if (blob.offset == 0 && size <= (blob.base ? k_min_delta_size : k_max_batched_size)) {
      m_small.push_back(std::move(blob.target));
    } else {
      m_large.push_back(std::move(blob));
    }
  }
}

std::optional<BlobMessage> BlobEncoder::next() {
  if (done()) {
    return std::nullopt;
  }
  return m_small.empty() ? next_piece() : next_batch();
}

BlobMessage BlobEncoder::next_batch() {
  BlobBatch batch;
  std::string contents;
  while (!m_small.empty() && batch.sizes.size() < k_max_batch_count &&
         contents.size() + m_small.front().blob.size <= k_max_body) {
    const LocalBlob& file = m_small.front();
    const std::string content = read_at(open_file(file.path, O_RDONLY).get(), 0, file.blob.size);
    // The receiver is told no hash, so it would file wrong bytes under another without a word.
    if (hash_bytes(content).sha256 != file.blob.sha256) {
      fail_damaged(file);
    }
    batch.sizes.push_back(static_cast<uint32_t>(content.size()));
    contents += content;
    m_small.pop_front();
  }
  return {BlobBatch::k_kind, to_json(batch), m_compressor.compress(contents).body, contents.size()};
}

BlobEncoder::Current BlobEncoder::open(const OutgoingBlob& blob) {
  Current current{.target = open_file(blob.target.path, O_RDONLY)};
  if (size_of(current.target.get()) != blob.target.blob.size) {
    fail_damaged(blob.target);
  }
  if (blob.base) {
    current.base = try_open_file(blob.base->path, O_RDONLY);
    if (current.base && size_of(current.base.get()) == blob.base->blob.size) {
      current.index.emplace(current.base.get(), blob.base->blob);
    }
  }
  return current;
}

BlobMessage BlobEncoder::next_piece() {
  OutgoingBlob& blob = m_large.front();
  Current& current = m_current ? *m_current : m_current.emplace(open(blob));
  BlobPiece piece{.blob = blob.target.blob, .offset = blob.offset};
  std::string stretch = read_at(current.target.get(), blob.offset, current.stretch_size);
  if (stretch.empty()) {
    fail_damaged(blob.target);
  }

  if (current.index) {
    const auto match = current.index->match(stretch, blob.offset);
    stretch.resize(match.length);
    // A guess pays in tables whose every address has changed, but only slows noise down.
    if (match.range.size > 0 && (match.anchored || !current.incompressible)) {
      const std::string base = read_at(current.base.get(), match.range.offset, match.range.size);
      Difference difference = subtract(stretch, base);
      if (difference.table_size > 0) {
        piece.base = match.range;
        piece.base->checksum = base_checksum(base);
        piece.table_size = difference.table_size;
        stretch = std::move(difference.bytes);
      }
    }
  }
  auto [body, taken] = m_compressor.compress(stretch);
  taken -= piece.table_size;
  piece.size = taken;

  current.incompressible = body.size() >= taken;
  current.stretch_size =
      current.incompressible ? k_max_body : std::clamp(2 * taken, k_max_body, k_max_stretch);
  blob.offset += taken;
  if (blob.offset >= piece.blob.size) {
    m_current.reset();
    m_large.pop_front();
  }
  return {BlobPiece::k_kind, to_json(piece), std::move(body), taken};
}

}  // namespace gpurun

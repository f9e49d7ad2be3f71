// A sender's files and a receiver's cache, joined by real frames.
#pragma once

#include <algorithm>
#include <random>

#include "common/files.hpp"
#include "common/transfer/blob_cache.hpp"
#include "common/transfer/blob_encoder.hpp"
#include "tests/unit/support.hpp"

namespace gpurun {

/// Incompressible, so that only a delta can make it small.
inline std::string noise(size_t size, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<uint64_t> numbers((size / sizeof(uint64_t)) + 1);
  std::ranges::generate(numbers, std::ref(random));
  return {reinterpret_cast<const char*>(numbers.data()), size};
}

inline std::optional<Problem> problem_from(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.problem();
  }
  return std::nullopt;
}

struct TransferTest : testing::Test {
  LocalBlob local(std::string_view content) const {
    const Blob blob = hash_bytes(content);
    write_file(scratch / blob.sha256, content, k_private_file, Durability::cached);
    return {blob, scratch / blob.sha256};
  }

  /// On both sides.
  LocalBlob shared(std::string_view content) const {
    cache.store_all({&content, 1});
    return local(content);
  }

  static std::vector<BlobMessage> messages_for(std::vector<OutgoingBlob> blobs) {
    BlobEncoder encoder(std::move(blobs));
    std::vector<BlobMessage> messages;
    uint64_t progress = 0;
    while (auto message = encoder.next()) {
      progress += message->progress;
      EXPECT_LE(message->body.size(), k_max_body + k_kib);
      messages.push_back(std::move(*message));
    }
    EXPECT_EQ(progress, encoder.total());
    return messages;
  }

  /// Checks that they arrive, and returns the bytes that it took.
  size_t send(const std::vector<OutgoingBlob>& blobs) {
    size_t bytes = 0;
    for (const BlobMessage& message : messages_for(blobs)) {
      bytes += for_each_frame(encode_frame(message.frame()),
                              [&](const Frame& frame) { cache.take(frame); });
    }
    for (const OutgoingBlob& blob : blobs) {
      EXPECT_TRUE(read_file(cache.path_of(blob.target.blob.sha256)) == read_file(blob.target.path));
    }
    return bytes;
  }

  Scratch scratch;
  Path folder = scratch / "cache";
  BlobCache cache{folder};
};

}  // namespace gpurun

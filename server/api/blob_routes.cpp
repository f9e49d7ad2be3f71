#include "server/api/blob_routes.hpp"

#include <numeric>

namespace gpurun {
namespace {

Task<> put_whole_blob(Call& call) {
  if (call.head().header("Content-Length").empty()) {
    fail(Problem::invalid, "a blob needs a Content-Length");
  }
  BlobStore& blobs = call.gateway().blobs;
  PartialBlob file = blobs.begin({call.subject(), call.head().body_size});
  bool stored = false;
  const Finally clear_up([&] {
    if (!stored) {
      file.discard();
    }
  });
  for (bool more = true; more;) {
    const std::string part = co_await call.connection()->read_body_part();
    blobs.admit(part.size());
    file.write(part);
    more = !part.empty();
  }
  const std::function<void()> commit = [&] { file.commit(); };
  co_await blobs.write_durably(commit);
  stored = true;
  co_await call.reply_nothing();
}

Task<> put_blob_batch(Call& call) {
  BlobStore& blobs = call.gateway().blobs;
  const std::string body = co_await call.connection()->read_body(k_max_blob_batch);
  std::vector<std::string_view> contents;
  for (std::string_view rest = body; !rest.empty();) {
    BatchedSize size = 0;
    rest.copy(reinterpret_cast<char*>(&size), sizeof size);
    if (rest.size() < sizeof size + size) {
      fail(Problem::invalid, "the last blob is cut short; give each its size first, in 4 bytes");
    }
    contents.push_back(rest.substr(sizeof size, size));
    rest.remove_prefix(sizeof size + size);
  }
  blobs.admit(body.size(), contents.size());
  const std::function<void()> store = [&] { blobs.store_all(contents); };
  co_await offload(store);
  co_await call.reply_nothing();
}

Task<> find_missing_blobs(Call& call) {
  const auto question = co_await call.body<FindBlobs>();
  BlobStore& blobs = call.gateway().blobs;
  MissingBlobs missing;
  const std::function<void()> find = [&] {
    blobs.touch(question.blobs);
    missing = blobs.find(question);
  };
  co_await offload(find);
  co_await call.reply(missing);
}

Task<> put_blob_pieces(Call& call) {
  BlobStore& blobs = call.gateway().blobs;
  const std::string body = co_await call.connection()->read_body(k_max_blob_batch);
  std::vector<Frame> frames;
  if (for_each_frame(body, [&](const Frame& frame) { frames.push_back(frame); }) != body.size()) {
    fail(Problem::invalid, "the body is not whole frames; see schema/frame.hpp");
  }
  uint64_t unpacked = 0;
  size_t files = 0;
  for (const Frame& frame : frames) {
    if (frame.kind == BlobBatch::k_kind) {
      const auto batch = frame.as<BlobBatch>();
      unpacked = std::accumulate(batch.sizes.begin(), batch.sizes.end(), unpacked);
      files += batch.sizes.size();
    } else {
      const auto piece = frame.as<BlobPiece>();
      blobs.quota().require(piece.blob.size - std::min(piece.offset, piece.blob.size));
      unpacked += std::min(piece.size, k_max_unpacked_request + 1);
      files += piece.offset == 0 ? 1 : 0;
    }
  }
  if (unpacked > k_max_unpacked_request) {
    fail(Problem::too_large, "the pieces unpack to more than {}; send fewer in one request",
         format_size(k_max_unpacked_request));
  }
  blobs.admit(unpacked, files);
  const std::function<void()> take = [&] {
    std::ranges::for_each(frames, [&](const Frame& frame) { blobs.take(frame); });
  };
  co_await blobs.write_durably(take);
  co_await call.reply_nothing();
}

constexpr std::array k_blob_routes = {
    Route{"PUT", "/v1/blobs/{}", put_whole_blob},
    Route{"POST", "/v1/blobs", put_blob_batch},
    Route{"POST", "/v1/blobs/missing", find_missing_blobs},
    Route{"POST", "/v1/blobs/pieces", put_blob_pieces},
};

}  // namespace

std::span<const Route> blob_routes() {
  return k_blob_routes;
}

}  // namespace gpurun

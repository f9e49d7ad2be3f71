#include "client/package.hpp"

#include <fcntl.h>

#include "client/folder/hash_index.hpp"
#include "common/parallel.hpp"
#include "common/sha256.hpp"

namespace gpurun {
namespace {

constexpr size_t k_piece_size = 128 * k_kib;

}  // namespace

Blob Package::add(BlobSource source) {
  const std::string hash = source.blob.sha256;
  return m_sources.try_emplace(hash, std::move(source)).first->second.blob;
}

Blob Package::add_open_file(Fd file, uint64_t offset) {
  return add({.blob = hash_file(file.get(), offset), .file = std::move(file), .offset = offset});
}

Blob Package::add_hashed_file(const Path& path, Blob blob) {
  return add({.blob = std::move(blob), .path = path});
}

Blob Package::add_library(const Path& path) {
  HashIndex index(m_indexes, "libraries");
  const Blob blob =
      index.content_of({.source = path, .stamp = stamp_of(open_file(path, O_RDONLY))}).blob;
  index.save();
  return add_hashed_file(path, blob);
}

Blob Package::add_bytes(std::string bytes) {
  return add({.blob = hash_bytes(bytes), .bytes = std::move(bytes)});
}

Blob Package::add_pack(Blob pack, std::vector<BlobSource::Member> members) {
  return add({.blob = std::move(pack), .members = std::move(members)});
}

BlobSources Package::sources_of(const Strings& hashes) const {
  BlobSources sources;
  for (const auto& hash : hashes) {
    if (!m_sources.contains(hash)) {
      fail(Problem::not_found,
           "the gateway does not have all the files that this needs; submit the program anew");
    }
    sources.push_back(&m_sources.at(hash));
  }
  return sources;
}

std::function<std::string()> BlobSource::reader() const {
  if (!members.empty()) {
    return [this, next = members.begin()]() mutable {
      std::string piece;
      for (; next != members.end() && piece.size() < k_piece_size; ++next) {
        piece += read_at(open_file(next->path, O_RDONLY).get(), 0, next->size);
      }
      return piece;
    };
  }
  const auto opened = std::make_shared<Fd>(path.empty() ? Fd() : open_file(path, O_RDONLY));
  return [this, opened, done = uint64_t{0}]() mutable {
    const Fd& source = *opened ? *opened : file;
    const size_t count = std::min(k_piece_size, blob.size - done);
    std::string piece =
        source ? read_at(source.get(), offset + done, count) : bytes.substr(done, count);
    done += piece.size();
    return piece;
  };
}

std::vector<BlobSources> in_batches(const BlobSources& sources) {
  std::vector<BlobSources> batches;
  BlobSources small;
  uint64_t small_size = 0;
  for (const BlobSource* source : sources) {
    const uint64_t size = sizeof(BatchedSize) + source->blob.size;
    if (source->blob.size > k_max_pack_size) {
      batches.push_back({source});
      continue;
    }
    if (small_size + size > k_max_blob_batch) {
      batches.push_back(std::exchange(small, {}));
      small_size = 0;
    }
    small.push_back(source);
    small_size += size;
  }
  if (!small.empty()) {
    batches.push_back(std::move(small));
  }
  return batches;
}

Strings read_all(const BlobSources& batch) {
  Strings contents(batch.size());
  in_parallel(batch.size(), [&](size_t index) {
    const auto next = batch[index]->reader();
    contents[index].reserve(batch[index]->blob.size);
    for (std::string piece = next(); !piece.empty(); piece = next()) {
      contents[index] += piece;
    }
  });
  return contents;
}

}  // namespace gpurun

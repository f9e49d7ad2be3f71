#include "common/transfer/blob_cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "common/files.hpp"
#include "common/transfer/compression.hpp"
#include "common/transfer/difference.hpp"

namespace gpurun {
namespace {

constexpr uint64_t k_min_touched_size = 64 * k_kib;
/// Covers the time between a blob's arrival, or touch(), and a job's claim on it.
constexpr Duration k_grace = 10min;
/// syncfs also waits for what other users have written, so a few files are synced one by one.
constexpr size_t k_max_single_syncs = 64;
constexpr size_t k_max_open_uploads = 32;

struct CachedFile {
  Path path;
  std::string sha256;
  uint64_t size = 0;
  Timestamp used;
};

std::optional<CachedFile> examine(const Path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
    return std::nullopt;
  }
  return CachedFile{path, path.stem(), static_cast<uint64_t>(status.st_size),
                    Timestamp(Duration(std::max(status.st_atime, status.st_mtime)))};
}

bool lies_within(uint64_t offset, uint64_t size, const Blob& blob) {
  return offset <= blob.size && size <= blob.size - offset;
}

[[noreturn]] void fail_malformed() {
  fail(Problem::invalid, "a part of an upload is malformed; submit again");
}

}  // namespace

BlobCache::BlobCache(Path folder) : m_folder(std::move(folder)) {
  make_folders(m_folder);
}

Path BlobCache::path_of(const std::string& sha256) const {
  validate_sha256(sha256);
  return m_folder / sha256;
}

bool BlobCache::has(const Blob& blob) const {
  std::error_code missing;
  return file_size(path_of(blob.sha256), missing) == blob.size && !missing;
}

MissingBlobs BlobCache::find(const FindBlobs& request) const {
  MissingBlobs missing;
  std::map<std::string_view, size_t> places;
  for (const Blob& blob : request.blobs) {
    if (!has(blob) && places.emplace(blob.sha256, missing.blobs.size()).second) {
      missing.blobs.push_back({blob});
    }
  }
  if (places.empty()) {
    return missing;
  }
  for (const auto& partial : PartialBlob::list(m_folder)) {
    if (const auto place = places.find(partial.sha256); place != places.end()) {
      auto& [blob, received] = missing.blobs[place->second];
      if (partial.size > 0 && partial.size <= blob.size) {
        // Even a whole one needs a last piece, to be verified and named.
        received = std::max(received, std::min(partial.size, blob.size - 1));
      }
    }
  }
  return missing;
}

void BlobCache::take(const Frame& frame) {
  if (frame.kind == BlobPiece::k_kind) {
    take_piece(frame.as<BlobPiece>(), frame.body);
  } else if (frame.kind == BlobBatch::k_kind) {
    take_batch(frame.as<BlobBatch>(), frame.body);
  } else {
    fail_malformed();
  }
}

void BlobCache::take_piece(const BlobPiece& piece, std::string_view body) {
  const std::scoped_lock lock(m_arriving_mutex);
  if (has(piece.blob)) {
    if (auto overtaken = m_arriving.extract(piece.blob.sha256)) {
      overtaken.mapped().discard();
    }
    return;
  }
  const std::string bytes = unpack(piece, body);
  PartialBlob partial = writer_for(piece);
  const uint64_t repeated = std::min(partial.size() - piece.offset, piece.size);
  partial.write(std::string_view(bytes).substr(repeated));
  if (partial.size() == piece.blob.size) {
    partial.commit();
    return;
  }
  if (m_arriving.size() >= k_max_open_uploads) {
    m_arriving.erase(m_arriving.begin());
  }
  m_arriving.emplace(piece.blob.sha256, std::move(partial));
}

PartialBlob BlobCache::writer_for(const BlobPiece& piece) {
  auto open = m_arriving.extract(piece.blob.sha256);
  if (open && open.mapped().size() >= piece.offset && open.mapped().is_ours()) {
    return std::move(open.mapped());
  }
  return piece.offset == 0 ? PartialBlob(m_folder, piece.blob)
                           : PartialBlob::resume(m_folder, piece.blob, piece.offset);
}

std::string BlobCache::unpack(const BlobPiece& piece, std::string_view body) const {
  if (piece.size > k_max_stretch || piece.table_size > (piece.base ? k_max_body : 0) ||
      !lies_within(piece.offset, piece.size, piece.blob)) {
    fail_malformed();
  }
  auto bytes = decompress(body, piece.table_size + piece.size);
  if (bytes && piece.base) {
    bytes = add_back({std::move(*bytes), piece.table_size}, read_base(*piece.base));
  }
  if (!bytes) {
    fail_malformed();
  }
  return std::move(*bytes);
}

std::string BlobCache::read_base(const BaseRange& range) const {
  if (range.size > k_max_base_range || !lies_within(range.offset, range.size, range.blob)) {
    fail_malformed();
  }
  if (const Fd file = try_open_file(path_of(range.blob.sha256), O_RDONLY)) {
    std::string bytes = read_at(file.get(), range.offset, range.size);
    if (base_checksum(bytes) == range.checksum) {
      return bytes;
    }
    // The damaged copy may as well be the sender's.
    if (hash_file(file.get()).sha256 != range.blob.sha256) {
      remove({range.blob.sha256});
    }
  }
  fail(Problem::missing_blobs, "the previous version of a file in {} is gone or differs", m_folder);
}

void BlobCache::take_batch(const BlobBatch& batch, std::string_view body) const {
  const uint64_t total = std::accumulate(batch.sizes.begin(), batch.sizes.end(), uint64_t{0});
  const auto bytes = total <= k_max_stretch ? decompress(body, total) : std::nullopt;
  if (!bytes) {
    fail_malformed();
  }
  std::vector<std::string_view> contents;
  std::string_view rest = *bytes;
  for (const uint32_t size : batch.sizes) {
    contents.push_back(rest.substr(0, size));
    rest.remove_prefix(size);
  }
  add_all(contents);
}

std::vector<Blob> BlobCache::add_all(std::span<const std::string_view> contents) const {
  const bool sync_each = contents.size() <= k_max_single_syncs;
  std::vector<Blob> blobs;
  std::map<std::string, PartialBlob> fresh;
  try {
    for (const std::string_view content : contents) {
      const Blob& blob = blobs.emplace_back(hash_bytes(content));
      if (!fresh.contains(blob.sha256) && !has(blob)) {
        PartialBlob& partial = fresh.try_emplace(blob.sha256, m_folder, blob).first->second;
        partial.write(content);
        partial.close_verified(sync_each);
      }
    }
    if (!sync_each && !fresh.empty() && syncfs(open_file(m_folder, O_RDONLY).get()) != 0) {
      fail_errno("cannot write in {}", m_folder);
    }
    for (auto& [hash, partial] : fresh) {
      partial.publish();
    }
  } catch (...) {
    for (auto& [hash, partial] : fresh) {
      partial.discard();
    }
    throw;
  }
  return blobs;
}

void BlobCache::store(const Blob& blob, const std::function<std::string_view()>& read) const {
  PartialBlob partial(m_folder, blob);
  try {
    for (std::string_view bytes = read(); !bytes.empty(); bytes = read()) {
      partial.write(bytes);
    }
  } catch (...) {
    partial.discard();
    throw;
  }
  partial.commit();
  sync_folder(m_folder);
}

std::vector<Blob> BlobCache::store_all(std::span<const std::string_view> contents) const {
  auto blobs = add_all(contents);
  sync_folder(m_folder);
  return blobs;
}

void BlobCache::touch(const std::vector<Blob>& blobs) const {
  // The access time alone: a job may hold a hard link, and must not see its file as changed.
  const std::array<timespec, 2> times{{{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_OMIT}}};
  for (const Blob& blob : blobs) {
    if (blob.size >= k_min_touched_size) {
      utimensat(AT_FDCWD, path_of(blob.sha256).c_str(), times.data(), 0);
    }
  }
}

Strings BlobCache::trim(uint64_t limit,
                        const std::function<std::set<std::string>()>& needed) const {
  std::vector<CachedFile> entries;
  uint64_t total = 0;
  const auto count = [&](const Path& path) {
    if (auto entry = examine(path)) {
      total += entry->size;
      entries.push_back(std::move(*entry));
    }
  };
  for (const std::string& name : list_folder(m_folder)) {
    // NFS keeps a removed file under a hidden name for as long as it is open.
    if (!name.starts_with('.')) {
      count(m_folder / name);
    }
  }
  for (const auto& partial : PartialBlob::list(m_folder)) {
    count(partial.path);
  }
  if (total <= limit) {
    return {};
  }

  std::ranges::sort(entries, {}, &CachedFile::used);
  const auto kept = needed();
  const Timestamp recent = wall_clock() - k_grace;
  Strings dropped;
  for (const CachedFile& entry : entries) {
    if (total <= limit || entry.used >= recent) {
      break;
    }
    // Another process may have used it since the listing.
    const auto now = kept.contains(entry.sha256) ? std::nullopt : examine(entry.path);
    if (now && now->used < recent && unlink(entry.path.c_str()) == 0) {
      total -= entry.size;
      if (!entry.path.has_extension()) {
        dropped.push_back(entry.sha256);
      }
    }
  }
  return dropped;
}

void BlobCache::remove(const Strings& hashes) const {
  for (const std::string& sha256 : hashes) {
    remove_tree(path_of(sha256));
  }
}

}  // namespace gpurun

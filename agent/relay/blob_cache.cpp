#include "agent/relay/blob_cache.hpp"

#include <sys/stat.h>

namespace gpurun {

bool BlobCache::has(const Blob& blob) const {
  std::error_code missing;
  return file_size(m_folder / blob.sha256, missing) == blob.size;
}

bool BlobCache::expect(const Blob& blob, const std::string& sender) {
  return !has(blob) && m_arriving.try_emplace(blob.sha256, Arrival{sender}).second;
}

void BlobCache::add_chunk(const Blob& blob, std::string_view bytes) {
  auto arrival = m_arriving.extract(blob.sha256);
  if (!arrival) {
    fail(Problem::conflict, "the upload was given up");
  }
  const Finally changed([this] { m_changed.notify(); });
  auto& file = arrival.mapped().file;
  if (!file) {
    // Read-only, since jobs use it in place; executable, since it may be a loader.
    file = std::make_unique<BlobFile>(m_folder / blob.sha256, blob.sha256, S_IRUSR | S_IXUSR);
  }
  file->write(bytes);
  if (file->size() >= blob.size) {
    file->commit(Durability::synced);
  } else {
    m_arriving.insert(std::move(arrival));
  }
}

void BlobCache::abandon(const std::string& sender) {
  std::erase_if(m_arriving, [&](const auto& entry) { return entry.second.sender == sender; });
  m_changed.notify();
}

Task<> BlobCache::pin(const Blob& blob, const Path& name) {
  while (m_arriving.contains(blob.sha256)) {
    co_await m_changed.wait();
  }
  if (!has(blob)) {
    fail(Problem::missing_blobs, "a file of the job has vanished from {}", m_folder);
  }
  link_or_copy(m_folder / blob.sha256, name);
}

void BlobCache::remove(const std::string& sha256) {
  validate_sha256(sha256);
  remove_tree(m_folder / sha256);
}

}  // namespace gpurun

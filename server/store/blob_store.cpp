#include "server/store/blob_store.hpp"

#include <fcntl.h>

namespace gpurun {

BlobStore::BlobStore(Path folder) : m_folder(std::move(folder)) {
  make_folders(m_folder);
}

Path BlobStore::path_of(const std::string& sha256) const {
  validate_sha256(sha256);
  return m_folder / sha256;
}

std::optional<uint64_t> BlobStore::size_of(const std::string& sha256) const {
  std::error_code missing;
  const uint64_t size = file_size(path_of(sha256), missing);
  return missing ? std::nullopt : std::optional(size);
}

Fd BlobStore::open(const std::string& sha256) const {
  return open_file(path_of(sha256), O_RDONLY);
}

std::unique_ptr<BlobFile> BlobStore::create(const std::string& sha256) const {
  return std::make_unique<BlobFile>(path_of(sha256), sha256);
}

void BlobStore::remove(const std::string& sha256) const {
  remove_tree(path_of(sha256));
}

void BlobStore::sweep(const std::function<bool(const std::string&)>& is_needed) const {
  for (const auto& name : list_folder(m_folder)) {
    if (!is_needed(name)) {
      remove_tree(m_folder / name);
    }
  }
}

}  // namespace gpurun

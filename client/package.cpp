#include "client/package.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "client/console.hpp"
#include "client/job_narrator.hpp"
#include "common/files.hpp"
#include "common/sha256.hpp"

namespace gpurun {
namespace {

constexpr size_t k_piece_size = k_mib;
constexpr size_t k_most_unbatched = 2;
/// A file changed more recently than this could change again within the same tick of its clock.
constexpr time_t k_settled_seconds = 3;

}  // namespace

Blob Package::add(Source source) {
  const std::string hash = source.blob.sha256;
  return m_sources.try_emplace(hash, std::move(source)).first->second.blob;
}

Blob Package::add_open_file(Fd file, uint64_t offset) {
  return add({.blob = hash_file(file.get(), offset), .file = std::move(file), .offset = offset});
}

Blob Package::add_file(const Path& path) {
  return add({.blob = hash_file(open_file(path, O_RDONLY).get()), .path = path});
}

Blob Package::add_hashed_file(const Path& path, Blob blob) {
  return add({.blob = std::move(blob), .path = path});
}

Blob Package::add_library(const Path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 ||
      std::time(nullptr) - status.st_ctim.tv_sec < k_settled_seconds) {
    return add_file(path);
  }
  // The change time cannot be set back, as the modification time can.
  const Path note = m_hashes / formatted("{}-{}", status.st_dev, status.st_ino);
  const std::string stamp =
      formatted("{} {}.{} ", status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
  if (const std::string known = read_file(note).value_or("");
      known.starts_with(stamp) && known.size() == stamp.size() + 64) {
    return add({.blob = {known.substr(stamp.size()), static_cast<uint64_t>(status.st_size)},
                .path = path});
  }
  Blob blob = add_file(path);
  make_folders(m_hashes);
  write_file(note, stamp + blob.sha256, k_private_file, Durability::cached);
  return blob;
}

Blob Package::add_bytes(std::string bytes) {
  return add({.blob = hash_bytes(bytes), .bytes = std::move(bytes)});
}

Task<> Package::upload(GatewayClient& gateway, Strings hashes) const {
  Progress progress;
  for (const auto& hash : hashes) {
    if (!m_sources.contains(hash)) {
      fail(Problem::not_found,
           "the gateway does not have all the files that this needs; submit the program anew");
    }
    progress.total += m_sources.at(hash).blob.size;
  }
  std::string batch;
  for (const auto& hash : hashes) {
    const Source& source = m_sources.at(hash);
    Fd opened;
    const std::function<std::string(uint64_t)> read = [&](uint64_t offset) {
      console().set_status("uploading: " +
                           describe(Progress{progress.done + offset, progress.total}));
      return source.read(offset, opened);
    };
    // Many small files go in one request, and cost the gateway one sync.
    if (hashes.size() > k_most_unbatched && source.blob.size < k_piece_size) {
      const std::string bytes = source.read(0, opened);
      const auto size = static_cast<BatchedSize>(bytes.size());
      batch.append(reinterpret_cast<const char*>(&size), sizeof size).append(bytes);
    } else {
      co_await gateway.put_blob(source.blob, read);
    }
    progress.done += source.blob.size;
    if (batch.size() > k_max_blob_batch - 2 * k_piece_size ||
        (!batch.empty() && &hash == &hashes.back())) {
      console().set_status("uploading: " + describe(progress));
      co_await gateway.request("POST", "/v1/blobs", std::exchange(batch, {}));
    }
  }
}

std::string Package::Source::read(uint64_t from, Fd& opened) const {
  if (!path.empty() && !opened) {
    opened = open_file(path, O_RDONLY);
  }
  const Fd& source = opened ? opened : file;
  return source ? read_at(source.get(), offset + from, k_piece_size)
                : bytes.substr(from, k_piece_size);
}

}  // namespace gpurun

#include "common/transfer/partial_blob.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "common/files.hpp"
#include "common/system.hpp"
#include "schema/frame.hpp"

namespace gpurun {
namespace {

constexpr std::string_view k_subfolder = "partial";
/// Read-only, since jobs use a blob in place; executable, since it may be a loader.
constexpr mode_t k_blob_mode = S_IRUSR | S_IXUSR;
constexpr uint64_t k_writeback_step = 8 * k_mib;

/// Waits for the writes that the last call started, and starts the next, so that the final sync
/// has little left to do. A failure that is reported here is not reported again there.
bool write_back(int file) {
  return sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE) == 0 ||
         (errno != EIO && errno != ENOSPC && errno != EDQUOT);
}

[[noreturn]] void fail_gap(const Path& folder) {
  fail(Problem::missing_blobs, "the start of an upload is no longer in {}", folder);
}

}  // namespace

PartialBlob::PartialBlob(Path folder, Blob blob)
    : PartialBlob(std::move(folder), std::move(blob), std::nullopt) {}

PartialBlob::PartialBlob(Path folder, Blob blob, const std::optional<Path>& earlier)
    : m_folder(std::move(folder)),
      m_blob(std::move(blob)),
      m_path(m_folder / k_subfolder / (m_blob.sha256 + "." + random_hex(8))),
      m_resumed(earlier) {
  validate_sha256(m_blob.sha256);
  if (earlier) {
    // The open tells whether this worked: over NFS, a rename that did may still report a failure.
    std::ignore = rename(earlier->c_str(), m_path.c_str());
    m_file = try_open_file(m_path, O_RDWR);
    if (!m_file) {
      discard();
      fail_gap(m_folder);
    }
    return;
  }
  make_folders(m_path.parent_path());
  m_file = try_open_file(m_path, O_WRONLY | O_CREAT | O_EXCL);
  if (!m_file) {
    fail_to_write();
  }
}

PartialBlob PartialBlob::resume(const Path& folder, const Blob& blob, uint64_t offset) {
  const auto all = list(folder);
  const auto found = std::ranges::find_if(all, [&](const Found& file) {
    return file.sha256 == blob.sha256 && file.size >= offset && file.size <= blob.size;
  });
  if (found == all.end()) {
    fail_gap(folder);
  }
  PartialBlob partial(folder, blob, found->path);
  const int file = partial.m_file.get();
  for (uint64_t done = 0; done < offset; done += k_chunk_size) {
    partial.m_hash.add(read_at(file, done, std::min(k_chunk_size, offset - done)));
  }
  // Not truncated: a former writer that is still at a piece can then only write the same bytes.
  lseek(file, static_cast<off_t>(offset), SEEK_SET);
  partial.m_size = offset;
  return partial;
}

std::vector<PartialBlob::Found> PartialBlob::list(const Path& folder) {
  std::vector<Found> all;
  for (const std::string& name : list_folder(folder / k_subfolder)) {
    const Path path = folder / k_subfolder / name;
    std::error_code gone;
    if (const uint64_t size = file_size(path, gone); !gone) {
      all.push_back({path, path.stem(), size});
    }
  }
  return all;
}

bool PartialBlob::is_ours() const {
  return file_exists(m_path);
}

void PartialBlob::write(std::string_view bytes) {
  if (bytes.size() > m_blob.size - m_size) {
    discard();
    fail(Problem::invalid, "a file is longer than the {} bytes that were announced", m_blob.size);
  }
  if (!try_write_all(m_file.get(), bytes)) {
    fail_to_write();
  }
  m_hash.add(bytes);
  m_size += bytes.size();
  const bool passed_a_step = m_size % k_writeback_step < bytes.size();
  if (passed_a_step && !write_back(m_file.get())) {
    fail_to_write();
  }
}

void PartialBlob::commit() {
  close_verified(true);
  publish();
}

void PartialBlob::close_verified(bool sync) {
  if (m_size != m_blob.size || m_hash.finish() != m_blob.sha256) {
    discard();
    if (m_resumed) {
      fail(Problem::missing_blobs, "what an earlier upload left in {} was damaged", m_folder);
    }
    fail(Problem::invalid,
         "a file does not have the hash it was announced with ({}); if it was being rebuilt, "
         "submit again",
         m_blob.sha256);
  }
  // NFS reports a full quota only here, at the sync or the close.
  if ((sync && fdatasync(m_file.get()) != 0) || fchmod(m_file.get(), k_blob_mode) != 0 ||
      close(m_file.release()) != 0) {
    fail_to_write();
  }
}

void PartialBlob::publish() {
  const Path name = m_folder / m_blob.sha256;
  std::error_code missing;
  // Replacing another writer's copy would break programs that run from it on other NFS clients.
  if (file_size(name, missing) == m_blob.size) {
    discard();
  } else if (rename(m_path.c_str(), name.c_str()) != 0) {
    if (errno == ENOENT) {
      fail_gap(m_folder);
    }
    fail_to_write();
  }
}

void PartialBlob::discard() noexcept {
  m_file.close();
  unlink(m_path.c_str());
}

void PartialBlob::fail_to_write() {
  const std::string cause = describe_errno(errno);
  discard();
  fail(Problem::system, "cannot write in {}: {}", m_folder, cause);
}

}  // namespace gpurun

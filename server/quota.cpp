#include "server/quota.hpp"

#include <sys/stat.h>

#include "schema/error.hpp"

namespace gpurun {
namespace {

/// A user who keeps asking at the limit gets at most this fraction of the loop's time, beyond
/// what any request may take.
constexpr int k_look_share = 50;
constexpr Interval k_free_look = 20ms;

uint64_t space_taken_by(const Path& folder) {
  uint64_t bytes = 0;
  std::error_code vanished;
  for (std::filesystem::recursive_directory_iterator entry(folder, vanished), end; entry != end;
       entry.increment(vanished)) {
    struct stat file{};
    // SQLite's log and its index have a bounded size, and removing a job does not shrink them.
    const std::string& path = entry->path().native();
    if (!path.ends_with("-wal") && !path.ends_with("-shm") && lstat(path.c_str(), &file) == 0) {
      bytes += std::max<uint64_t>(file.st_size, file.st_blocks * S_BLKSIZE);
    }
  }
  return bytes;
}

}  // namespace

bool Quota::fits(uint64_t bytes) const {
  return !m_limit || (m_used && bytes <= m_limit->bytes && *m_used <= m_limit->bytes - bytes);
}

void Quota::look(uint64_t wanted) {
  const Deadline start = Clock::now();
  if (start < m_next_look) {
    return;
  }
  m_used = space_taken_by(m_folder);
  if (!fits(wanted) && m_reclaim) {
    m_reclaim();
    m_used = space_taken_by(m_folder);
  }
  m_next_look = start + k_look_share * (Clock::now() - start - k_free_look);
}

uint64_t Quota::used() {
  look(0);
  return m_used.value_or(0);
}

bool Quota::has_room(uint64_t bytes) {
  if (!fits(bytes)) {
    look(bytes);
  }
  return fits(bytes);
}

void Quota::require(uint64_t bytes) {
  if (!has_room(bytes)) {
    fail(Problem::too_large,
         "{} more would pass your quota on the gateway: {} of {} are taken. Remove old jobs with "
         "'gpurun rm', leave large data on the cluster (--link), or ask the administrator",
         format_size(bytes), format_size(m_used.value_or(0)),
         format_size(m_limit.value_or(ByteSize()).bytes));
  }
}

void Quota::claim(uint64_t bytes) {
  if (!try_claim(bytes)) {
    require(bytes);
  }
}

bool Quota::try_claim(uint64_t bytes) {
  const bool fits = has_room(bytes);
  if (fits && m_used) {
    *m_used += bytes;
  }
  return fits;
}

}  // namespace gpurun

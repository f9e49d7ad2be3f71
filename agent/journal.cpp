#include "agent/journal.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace gpurun {
namespace {

constexpr size_t k_tail_size = 2 * k_chunk_size;
/// More than the orders that are ever under way, and than most jobs print between two syncs.
constexpr size_t k_most_kept_unsynced = 8 * k_mib;
/// A full output frame with its header fits.
constexpr size_t k_read_size = k_chunk_size + 4 * k_kib;

Path segment_path(const Path& folder, uint64_t offset) {
  return folder / std::to_string(offset / k_segment_size);
}

/// Opened anew each time: that is when NFS looks for changes.
Fd open_segment(const Path& folder, uint64_t offset) {
  if (Fd segment = try_open_file(segment_path(folder, offset), O_RDONLY)) {
    return segment;
  }
  refresh_folder(folder.parent_path());
  refresh_folder(folder);
  return try_open_file(segment_path(folder, offset), O_RDONLY);
}

std::string read_range(const Path& folder, uint64_t offset, size_t count) {
  std::string bytes;
  try {
    while (const Fd segment = open_segment(folder, offset)) {
      std::string part = read_at(segment.get(), offset % k_segment_size, count);
      offset += part.size();
      count -= part.size();
      const bool goes_on = !part.empty() && count > 0 && offset % k_segment_size == 0;
      if (bytes.empty()) {
        bytes = std::move(part);
      } else {
        bytes += part;
      }
      if (!goes_on) {
        break;
      }
    }
  } catch (const Error&) {
    return {};  // A stale handle or a passing I/O error: the reader comes again.
  }
  return bytes;
}

}  // namespace

void JournalWriter::append(std::string_view bytes) {
  m_tail += bytes;
  try {
    write_pending();
    m_failure.reset();
  } catch (const Error& error) {
    m_failure = error.what();
  }
  const bool may_need_rewriting =
      m_synced >= m_tail_start && m_written - m_synced <= k_most_kept_unsynced;
  const uint64_t done = may_need_rewriting ? m_synced : m_written;
  if (done - m_tail_start > 2 * k_tail_size) {
    const size_t surplus = done - m_tail_start - k_tail_size;
    m_tail.erase(0, surplus);
    m_tail_start += surplus;
    if (m_tail.capacity() > k_most_kept_unsynced) {
      m_tail.shrink_to_fit();
    }
  }
}

void JournalWriter::write_pending() {
  while (m_written < size()) {
    if (!m_segment) {
      m_segment = open_file(segment_path(m_folder, m_written), O_WRONLY | O_CREAT);
    }
    const std::string_view piece = std::string_view(m_tail).substr(
        m_written - m_tail_start, k_segment_size - m_written % k_segment_size);
    const ssize_t count = pwrite(m_segment.get(), piece.data(), piece.size(),
                                 static_cast<off_t>(m_written % k_segment_size));
    if (count < 0) {
      fail_errno("cannot write in {}", m_folder);
    }
    m_written += count;
    m_segment_dirty = m_written % k_segment_size != 0;
    if (!m_segment_dirty) {
      m_unsynced.push_back(std::move(m_segment));
    }
  }
}

std::string JournalWriter::read(uint64_t offset) const {
  if (offset >= m_tail_start) {
    return m_tail.substr(offset - m_tail_start, k_read_size);
  }
  return read_range(m_folder, offset, std::min(k_read_size, m_tail_start - offset));
}

int JournalWriter::Unsynced::sync() {
  int error = 0;
  for (const Fd& file : std::exchange(files, {})) {
    error = fdatasync(file.get()) == 0 ? error : errno;
  }
  return error;
}

JournalWriter::Unsynced JournalWriter::take_unsynced() {
  if (std::exchange(m_segment_dirty, false)) {
    m_unsynced.push_back(duplicate(m_segment.get()));
  }
  return {std::exchange(m_unsynced, {}), m_written};
}

void JournalWriter::note_sync(uint64_t end, int error) {
  if (error != 0) {
    m_sync_failure = formatted("cannot write in {}: {}", m_folder, describe_errno(error));
    m_has_gap = m_has_gap || m_synced < m_tail_start;
  } else if (!m_has_gap) {
    m_sync_failure.reset();
  }
  if (error == 0 || m_has_gap) {
    m_synced = end;
    return;
  }
  m_written = m_synced;
  m_segment.close();
  m_segment_dirty = false;
  m_unsynced.clear();
}

std::string read_journal(const Path& folder, uint64_t offset) {
  std::string bytes = read_range(folder, offset, k_read_size);
  const size_t first_size = claimed_frame_size(bytes);
  if (first_size > k_read_size && first_size <= k_max_frame_size) {
    bytes = read_range(folder, offset, first_size);
  }
  bytes.resize(for_each_frame(bytes, [](const Frame& /*frame*/) {}));
  return bytes;
}

void trim_journal(const Path& folder, uint64_t offset) {
  while (offset >= k_segment_size) {
    offset -= k_segment_size;
    if (unlink(segment_path(folder, offset).c_str()) != 0) {
      return;  // Trimmed before, like all that precede it.
    }
  }
}

void refresh_folder(const Path& folder) {
  try_open_file(folder, O_RDONLY | O_DIRECTORY);
}

}  // namespace gpurun

// A journal: a stream of frames on the shared file system, with one writer.
// The stream is cut into files of equal size named 0, 1, 2..., so an offset tells its file, no
// folder has to be listed, and what has been read can be removed.
#pragma once

#include "common/fd.hpp"
#include "schema/frame.hpp"

namespace gpurun {

class JournalWriter {
 public:
  explicit JournalWriter(Path folder) : m_folder(std::move(folder)) {}

  /// Never loses bytes: what the file system refuses stays in memory, and is tried again by each
  /// later call.
  void append(std::string_view bytes);
  uint64_t size() const { return m_tail_start + m_tail.size(); }
  /// Why some bytes are not in the files.
  std::optional<std::string> failure() const { return m_failure ? m_failure : m_sync_failure; }

  /// Some of the bytes from `offset` on; none if they were trimmed.
  std::string read(uint64_t offset) const;

  struct Unsynced {
    std::vector<Fd> files;
    uint64_t end = 0;

    /// Blocks; returns an errno, or 0.
    int sync();
  };
  /// What was written since the last call. Other NFS clients see it once it is synced.
  Unsynced take_unsynced();
  /// NFS reports a full quota only at the sync, and drops the bytes. They are then written again,
  /// if they are still in memory.
  void note_sync(uint64_t end, int error);
  uint64_t synced() const { return m_synced; }
  /// Some bytes are gone for good.
  bool has_gap() const { return m_has_gap; }

 private:
  void write_pending();

  Path m_folder;
  Fd m_segment;
  std::vector<Fd> m_unsynced;
  bool m_segment_dirty = false;
  uint64_t m_written = 0;
  uint64_t m_synced = 0;
  /// The newest bytes, so that a reader who keeps up costs no file access.
  std::string m_tail;
  uint64_t m_tail_start = 0;
  std::optional<std::string> m_failure;
  std::optional<std::string> m_sync_failure;
  bool m_has_gap = false;
};

/// The whole, sound frames at `offset`, up to about a chunk. Empty if none has become visible:
/// over NFS a frame may be cut short, or hold zeros, for a while.
std::string read_journal(const Path& folder, uint64_t offset);

/// Removes the files that lie wholly before `offset`.
void trim_journal(const Path& folder, uint64_t offset);

/// How often a file that is late is looked for.
constexpr std::chrono::milliseconds k_late_file_poll{100};

/// Makes an NFS client ask the server again what is in this folder.
void refresh_folder(const Path& folder);

}  // namespace gpurun

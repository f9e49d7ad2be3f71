// Remembers the hashes of a project's files between commands, so that unchanged ones are not read.
#pragma once

#include <array>
#include <mutex>

#include "client/folder/selection.hpp"
#include "common/binary/file_kind.hpp"

namespace gpurun {

struct FileContent {
  Blob blob;
  FileKind kind = FileKind::other;
};

class HashIndex {
 public:
  /// `state` is a folder for these indexes alone. A missing or damaged index counts as empty.
  HashIndex(const Path& state, const Path& project);

  // These three may be called from several threads.
  /// Reads the file unless its stamp is known, and then leaves a small one's content in `bytes`.
  /// Throws if it cannot.
  FileContent content_of(const SelectedFile& file, std::optional<std::string>* bytes = nullptr);
  std::optional<FileContent> find(const FileStamp& stamp);
  void learn(const FileStamp& stamp, const FileContent& content);

  /// Call once, at the end. Does nothing if nothing was learnt, or if it cannot write. Of two
  /// commands that save at once one wins, which costs the other's files another reading.
  void save();

 private:
  struct Entry {
    FileStamp stamp;
    std::array<char, 64> sha256{};
    uint32_t kind = 0;
    /// Whether this command has asked for it.
    uint32_t is_used = 0;
  };

  Path m_path;
  std::mutex m_mutex;
  /// Sorted by device and inode.
  std::vector<Entry> m_known;
  std::vector<Entry> m_learnt;
};

}  // namespace gpurun

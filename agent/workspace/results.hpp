// What a program has made or changed in its folder.
#pragma once

#include <unordered_map>

#include "agent/workspace/walk.hpp"
#include "schema/job.hpp"

namespace gpurun {

constexpr size_t k_max_results = 50'000;

struct Results {
  /// Regular files, sorted by path.
  std::vector<ResultFile> files;
  /// The folder holds more that must not be deleted: files past k_max_results, the program's own
  /// symlinks, or something unreadable.
  bool has_more = false;

  bool empty() const { return files.empty() && !has_more; }
};

/// The files and symlinks of a folder, by path, as they were when the program started.
using Mark = std::unordered_map<std::string, FileStamp>;

/// `FOLDER.mark`.
Path mark_path(const Path& folder);
void write_mark(const Path& folder, const Mark& mark);

/// A file or symlink that is new or changed. FIFOs and sockets hold nothing worth keeping.
bool is_result(const TreeEntry& entry, const Mark& mark);
Results results_since(const Path& folder, const Mark& mark);
/// For another process, on any machine. Nothing while no saved mark is visible.
std::optional<Results> results_so_far(const Path& folder);

/// Up to `count` bytes. With `must_match`, nothing while this machine does not see the file with
/// its listed size and time. Throws Problem::invalid for a path that leaves the folder or passes a
/// symlink, and Problem::not_found for a missing file without `must_match`.
std::optional<std::string> read_result(const Path& folder, const ResultFile& file, uint64_t offset,
                                       size_t count, bool must_match);

}  // namespace gpurun

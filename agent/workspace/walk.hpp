// Visits all that is in a job's folder, with one stat each and through no symlink.
#pragma once

#include "common/tree.hpp"

namespace gpurun {

struct TreeEntry {
  /// The open folder that holds it.
  int parent;
  const char* name;
  std::string path;
  FileStamp stamp;
};

struct TreeVisitor {
  /// For all but folders.
  std::function<void(const TreeEntry&)> file;
  /// Whether to go into a folder; if not given, always.
  std::function<bool(const TreeEntry&)> enter;
  std::function<void(const TreeEntry&)> leave;
};

/// False if something could not be read. What is missing, `folder` included, is no failure.
bool walk_tree(const Path& folder, const TreeVisitor& visitor);

}  // namespace gpurun

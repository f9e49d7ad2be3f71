#include "agent/workspace/walk.hpp"

#include <fcntl.h>

#include <cerrno>
#include <climits>

namespace gpurun {
namespace {

bool walk(int parent, const char* name, const std::string& path, const TreeVisitor& visitor) {
  const Fd folder = open_at(parent, name, O_RDONLY | O_DIRECTORY);
  if (!folder) {
    return errno == ENOENT;
  }
  bool is_whole = true;
  const bool is_listed = each_name(folder.get(), [&](const char* child) {
    const auto stamp = stamp_at(folder.get(), child);
    if (!stamp) {
      is_whole &= errno == ENOENT;
      return true;
    }
    const TreeEntry entry{folder.get(), child, path_below(path, child), *stamp};
    if (!stamp->is_folder()) {
      visitor.file(entry);
    } else if (!visitor.enter || visitor.enter(entry)) {
      is_whole &= entry.path.size() < PATH_MAX && walk(folder.get(), child, entry.path, visitor);
      if (visitor.leave) {
        visitor.leave(entry);
      }
    }
    return true;
  });
  return is_listed && is_whole;
}

}  // namespace

bool walk_tree(const Path& folder, const TreeVisitor& visitor) {
  return walk(AT_FDCWD, folder.c_str(), "", visitor);
}

}  // namespace gpurun

// A pattern for paths, written as in .gitignore.
#pragma once

#include "schema/text.hpp"

namespace gpurun {

class PathPattern {
 public:
  explicit PathPattern(std::string_view text);

  /// `path` is plain. The folders above it are not tried.
  bool matches(const std::string& path, bool is_folder) const;

 private:
  Strings m_parts;
  bool m_folders_only;
  bool m_at_any_depth;
};

}  // namespace gpurun

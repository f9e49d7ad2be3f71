// What does not travel unless the user names it.
#pragma once

#include "client/folder/path_pattern.hpp"

namespace gpurun {

constexpr std::string_view k_ignore_file = ".gpurunignore";

/// Older releases of nsys write .qdrep, and one that lacks its importer leaves a .qdstrm.
inline constexpr std::array<std::string_view, 5> k_report_ends = {".nsys-rep", ".qdrep", ".qdstrm",
                                                                  ".ncu-rep", ".nvvp"};

// These take the name of a file or a folder.
bool is_key(std::string_view name);
bool is_build_intermediate(std::string_view name);
bool is_profiler_report(std::string_view name);

/// Whether any part of the path is a key.
bool leads_to_key(std::string_view path);

/// The rules of a .gpurunignore.
class IgnoreRules {
 public:
  /// None if the folder has no such file. Throws if it has one that cannot be understood.
  explicit IgnoreRules(const Path& folder);

  /// The folders above `path` are not tried: a walk does not enter an ignored one.
  bool ignores(const std::string& path, bool is_folder) const;

 private:
  struct Rule {
    PathPattern pattern;
    bool is_exception;
  };

  std::vector<Rule> m_rules;
};

}  // namespace gpurun

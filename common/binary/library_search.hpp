// Finding libraries as glibc's loader does, without running it.
#pragma once

#include <functional>

#include "common/binary/linkage.hpp"
#include "schema/job.hpp"

namespace gpurun {

/// A program, its loader, or one of its libraries.
struct LoadedFile {
  /// As it was asked for: a soname, or a path if the library had none when it was linked.
  std::string name;
  /// None if it is missing; `linkage` is then empty.
  std::optional<Path> path;
  Linkage linkage;
  /// The index of the file that first asked for it.
  size_t requester = 0;

  bool answers_to(std::string_view wanted) const {
    return wanted == name || (!wanted.empty() && wanted == linkage.soname);
  }
};

class LibrarySearch {
 public:
  LibrarySearch(std::string architecture, const Environment& environment);

  /// Given a library's name and the file that the loader would take, says which to take.
  using Choose =
      std::function<std::optional<Path>(const std::string& name, const std::optional<Path>& found)>;

  /// The program, its loader, then all that it needs, in the order of loading.
  std::vector<LoadedFile> load(const Path& program, const Choose& choose) const;

  /// For a program with no search path of its own.
  std::optional<Path> find(const std::string& soname) const;
  std::optional<Path> find_in_cache(const std::string& soname) const;
  std::optional<Path> find_in(const Strings& folders, const std::string& soname) const;

  /// LD_LIBRARY_PATH.
  const Strings& environment_folders() const { return m_environment_folders; }
  /// Those built into the loader.
  const Strings& default_folders() const { return m_default_folders; }

 private:
  std::optional<Path> find_for(const std::vector<LoadedFile>& files, size_t requester,
                               const std::string& name) const;
  std::optional<Path> find_in_system(const std::string& soname) const;
  std::optional<Path> if_loadable(const Path& path) const;
  Strings expand(Strings folders, const LoadedFile& owner) const;

  std::string m_architecture;
  Strings m_environment_folders;
  std::string m_cache;
  /// What $LIB stands for.
  std::string m_lib;
  Strings m_default_folders;
};

/// Where a program of this machine would find `soname`.
std::optional<Path> find_library(const std::string& soname, const Environment& environment);
/// This machine's, such as `2.17`; nothing if it has another C library.
std::optional<std::string> glibc_version();

}  // namespace gpurun

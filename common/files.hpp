// Whole files and folders.
#pragma once

#include <sys/types.h>

#include "common/fd.hpp"

namespace gpurun {

constexpr mode_t k_private_file = 0600;
constexpr mode_t k_private_program = 0700;

/// Nothing if it cannot be opened or read.
std::optional<std::string> read_file(const Path& path);
/// Names, sorted; none if the folder cannot be read.
Strings list_folder(const Path& folder);
bool file_exists(const Path& path);

/// Makes the folder and its parents, for their owner alone.
void make_folders(const Path& folder);
/// As make_folders, and insists that the folder is this user's and closed to all others.
void make_private_folder(const Path& folder);
/// Removes a file or tree, read-only folders in it included; a missing one is no error.
void remove_tree(const Path& path);
void copy_unless_present(const Path& from, const Path& to);
/// A hard link where the file system has them, else a copy. An existing target is kept.
void link_or_copy(const Path& from, const Path& to);

enum class Durability { cached, synced };

/// A file that appears whole under its name, or not at all.
class NewFile {
 public:
  explicit NewFile(Path path, mode_t mode = k_private_file);
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;
  ~NewFile();

  void write(std::string_view bytes);
  void copy_from(const Path& source);
  void commit(Durability durability);

 private:
  Path m_path;
  Path m_temporary;
  Fd m_file;
};

void write_file(const Path& path, std::string_view bytes, mode_t mode = k_private_file,
                Durability durability = Durability::synced);
void sync_folder(const Path& folder);

}  // namespace gpurun

// Looking at a tree of files through descriptors, so that no symlink is followed by accident.
#pragma once

#include <functional>

#include "common/fd.hpp"

namespace gpurun {

constexpr int64_t k_ns_per_second = 1'000'000'000;

/// What stat() says. It has no padding, so it can be stored as it is.
struct FileStamp {
  uint64_t device = 0;
  uint64_t inode = 0;
  uint64_t size = 0;
  int64_t modified_ns = 0;
  /// The change time, which no program can set back.
  int64_t changed_ns = 0;
  uint32_t mode = 0;
  uint32_t owner = 0;

  bool is_file() const;
  bool is_folder() const;
  bool is_symlink() const;
  bool is_executable() const;
  /// Leaves the device aside: each NFS client numbers it differently.
  bool same_version(const FileStamp& other) const;
};

/// Of a symlink itself. Nothing, with errno set, on failure.
std::optional<FileStamp> stamp_at(int folder, const char* name);
/// Of what the path leads to.
std::optional<FileStamp> stamp_of(const Path& path);
FileStamp stamp_of(const Fd& file);
/// The clock that stamps are compared with.
int64_t now_ns();

/// Whether `path` is `folder` or lies below it, going by the text.
bool is_within(std::string_view path, std::string_view folder);
std::string_view last_part(std::string_view path);
/// Empty for a path of one part.
std::string_view parent_part(std::string_view path);
/// `name` alone if `folder` is empty.
std::string path_below(std::string_view folder, std::string_view name);

// These give an empty Fd, with errno set, on failure, which a symlink on the way is.
Fd open_at(int folder, const char* name, int flags, uint32_t mode = 0);
/// Opens the folder `path`, which is plain or empty. With a `mode`, makes what is missing.
Fd open_folder_below(int root, std::string_view path, std::optional<uint32_t> mode = std::nullopt);

/// Calls `visit` with each name for as long as it returns true. False if the folder is unreadable.
bool each_name(int folder, const std::function<bool(const char*)>& visit);

}  // namespace gpurun

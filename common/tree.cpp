#include "common/tree.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <memory>

#include "schema/error.hpp"

namespace gpurun {
namespace {

FileStamp stamp_from(const struct stat& status) {
  // Wraps for times past the year 2262, which then still tell versions apart.
  const auto in_ns = [](const timespec& time) {
    return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * k_ns_per_second +
                                time.tv_nsec);
  };
  return {.device = status.st_dev,
          .inode = status.st_ino,
          .size = static_cast<uint64_t>(status.st_size),
          .modified_ns = in_ns(status.st_mtim),
          .changed_ns = in_ns(status.st_ctim),
          .mode = status.st_mode,
          .owner = status.st_uid};
}

std::optional<FileStamp> examine(int folder, const char* name, int flags) {
  struct stat status{};
  return fstatat(folder, name, &status, flags) == 0 ? std::optional(stamp_from(status))
                                                    : std::nullopt;
}

}  // namespace

bool FileStamp::is_file() const {
  return S_ISREG(mode);
}

bool FileStamp::is_folder() const {
  return S_ISDIR(mode);
}

bool FileStamp::is_symlink() const {
  return S_ISLNK(mode);
}

bool FileStamp::is_executable() const {
  return (mode & S_IXUSR) != 0;
}

bool FileStamp::same_version(const FileStamp& other) const {
  return inode == other.inode && size == other.size && modified_ns == other.modified_ns &&
         changed_ns == other.changed_ns && mode == other.mode;
}

std::optional<FileStamp> stamp_at(int folder, const char* name) {
  return examine(folder, name, AT_SYMLINK_NOFOLLOW);
}

std::optional<FileStamp> stamp_of(const Path& path) {
  return examine(AT_FDCWD, path.c_str(), 0);
}

FileStamp stamp_of(const Fd& file) {
  struct stat status{};
  if (fstat(file.get(), &status) != 0) {
    fail_errno("cannot examine a file");
  }
  return stamp_from(status);
}

int64_t now_ns() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

bool is_within(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) &&
         (path.size() == folder.size() || folder.ends_with('/') || path[folder.size()] == '/');
}

std::string_view last_part(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

std::string_view parent_part(std::string_view path) {
  const size_t slash = path.rfind('/');
  return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

std::string path_below(std::string_view folder, std::string_view name) {
  std::string path;
  path.reserve(folder.size() + 1 + name.size());
  path.append(folder).append(folder.empty() || folder.ends_with('/') ? "" : "/").append(name);
  return path;
}

Fd open_at(int folder, const char* name, int flags, uint32_t mode) {
  // Without O_NONBLOCK, a FIFO in a file's place would hang the caller.
  return Fd(openat(folder, name, flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, mode));
}

Fd open_folder_below(int root, std::string_view path, std::optional<uint32_t> mode) {
  constexpr int k_flags = O_RDONLY | O_DIRECTORY;
  Fd folder = open_at(root, ".", k_flags);
  for (const auto& name : words(path, "/")) {
    if (!folder) {
      break;
    }
    Fd next = open_at(folder.get(), name.c_str(), k_flags);
    if (!next && errno == ENOENT && mode &&
        (mkdirat(folder.get(), name.c_str(), *mode) == 0 || errno == EEXIST)) {
      next = open_at(folder.get(), name.c_str(), k_flags);
    }
    folder = std::move(next);
  }
  return folder;
}

bool each_name(int folder, const std::function<bool(const char*)>& visit) {
  Fd own = open_folder_below(folder, "");
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(own ? fdopendir(own.get()) : nullptr, closedir);
  if (!listing) {
    return false;
  }
  own.release();
  while (true) {
    errno = 0;
    const dirent* entry = readdir(listing.get());
    if (entry == nullptr) {
      return errno == 0;
    }
    const std::string_view name = entry->d_name;
    if (name != "." && name != ".." && !visit(entry->d_name)) {
      return true;
    }
  }
}

}  // namespace gpurun

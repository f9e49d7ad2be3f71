#include "agent/workspace/results.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cstring>

#include "common/files.hpp"

namespace gpurun {
namespace {

/// Opening a folder makes an NFS client ask the server again what is in it.
Fd open_afresh(const Path& folder) {
  try_open_file(folder.parent_path(), O_RDONLY | O_DIRECTORY);
  return open_at(AT_FDCWD, folder.c_str(), O_RDONLY | O_DIRECTORY);
}

/// Each record is a stamp, a path and a NUL.
std::optional<Mark> parse_mark(std::string_view bytes) {
  Mark mark;
  while (!bytes.empty()) {
    const size_t end = bytes.find('\0', sizeof(FileStamp));
    if (end == std::string_view::npos) {
      return std::nullopt;
    }
    FileStamp& stamp = mark[std::string(bytes.substr(0, end).substr(sizeof(FileStamp)))];
    std::memcpy(&stamp, bytes.data(), sizeof stamp);
    bytes.remove_prefix(end + 1);
  }
  return mark;
}

/// What NFS calls a file that is deleted but still open.
bool is_nfs_leftover(std::string_view name) {
  constexpr std::string_view k_prefix = ".nfs";
  return name.starts_with(k_prefix) && name.size() >= k_prefix.size() + 16 &&
         name.find_first_not_of("0123456789abcdef", k_prefix.size()) == std::string_view::npos;
}

}  // namespace

Path mark_path(const Path& folder) {
  return folder.native() + ".mark";
}

void write_mark(const Path& folder, const Mark& mark) {
  std::string bytes;
  for (const auto& [path, stamp] : mark) {
    bytes.append(reinterpret_cast<const char*>(&stamp), sizeof stamp).append(path).push_back('\0');
  }
  write_file(mark_path(folder), bytes, k_private_file, Durability::cached);
}

bool is_result(const TreeEntry& entry, const Mark& mark) {
  const auto before = mark.find(entry.path);
  return (entry.stamp.is_file() || entry.stamp.is_symlink()) && !is_nfs_leftover(entry.name) &&
         (before == mark.end() || !before->second.same_version(entry.stamp));
}

Results results_since(const Path& folder, const Mark& mark) {
  Results results;
  const auto note = [&](const TreeEntry& entry) {
    if (!is_result(entry, mark)) {
      return;
    }
    if (entry.stamp.is_file() && results.files.size() < k_max_results) {
      results.files.push_back(
          {entry.path, entry.stamp.size, entry.stamp.modified_ns, entry.stamp.is_executable()});
    } else {
      results.has_more = true;
    }
  };
  if (!walk_tree(folder, {.file = note})) {
    results.has_more = true;
  }
  std::ranges::sort(results.files, {}, &ResultFile::path);
  return results;
}

std::optional<Results> results_so_far(const Path& folder) {
  open_afresh(folder);
  const auto bytes = read_file(mark_path(folder));
  const auto mark = bytes ? parse_mark(*bytes) : std::nullopt;
  return mark ? std::optional(results_since(folder, *mark)) : std::nullopt;
}

std::optional<std::string> read_result(const Path& folder, const ResultFile& file, uint64_t offset,
                                       size_t count, bool must_match) {
  if (!is_plain_path(file.path)) {
    fail(Problem::invalid, "'{}' is not a plain path below the job's folder", file.path);
  }
  // Each step is an open, so NFS shows the present state of each folder and of the file.
  Fd opened = open_afresh(folder);
  if (opened) {
    opened = open_folder_below(opened.get(), parent_part(file.path));
  }
  if (opened) {
    opened = open_at(opened.get(), std::string(last_part(file.path)).c_str(), O_RDONLY);
  }
  if (!opened && (errno == ENOENT || errno == ESTALE)) {
    if (must_match) {
      return std::nullopt;
    }
    fail(Problem::not_found, "{} is no longer there", folder / file.path);
  }
  if (!opened && errno != ELOOP && errno != ENOTDIR) {
    fail_errno("cannot read {}", folder / file.path);
  }
  const FileStamp stamp = opened ? stamp_of(opened) : FileStamp();
  if (!stamp.is_file()) {
    fail(Problem::invalid, "{} is not a regular file, or lies behind a symlink",
         folder / file.path);
  }
  if (must_match && (stamp.size != file.size || stamp.modified_ns != file.modified_ns)) {
    return std::nullopt;
  }
  return read_at(opened.get(), offset, count);
}

}  // namespace gpurun

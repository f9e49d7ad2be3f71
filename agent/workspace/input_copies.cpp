#include "agent/workspace/input_copies.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "common/files.hpp"
#include "common/parallel.hpp"
#include "common/sha256.hpp"

namespace gpurun {
namespace {

constexpr int64_t k_least_age_seconds = 2;
constexpr uint64_t k_copy_step = 128 * k_kib;

FileStamp copy_input(const Path& blob, const Fd& from, const InputSource::Part& part,
                     const Fd& parent, const Path& root_path) {
  const InputFile& input = *part.file;
  const std::string name(last_part(input.path));
  Fd to = open_at(parent.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL,
                  input.executable ? k_private_program : k_private_file);
  bool is_written = static_cast<bool>(to);
  Sha256 hash;
  for (uint64_t done = 0; is_written && done < input.size; done += k_copy_step) {
    const std::string piece =
        read_at(from.get(), part.offset + done, std::min(k_copy_step, input.size - done));
    hash.add(piece);
    is_written = try_write_all(to.get(), piece);
  }
  if (is_written && hash.finish() != input.sha256) {
    unlink(blob.c_str());
    fail(Problem::missing_blobs, "the site's copy of {} was damaged", input.path);
  }
  const int64_t latest = latest_input_time();
  const auto times = modified_at(input.modified == 0 ? latest : std::min(input.modified, latest));
  // NFS reports a full quota only at the close.
  is_written = is_written && futimens(to.get(), times.data()) == 0 && close(to.release()) == 0;
  const auto stamp = is_written ? stamp_at(parent.get(), name.c_str()) : std::nullopt;
  if (!stamp) {
    fail_errno("cannot write {}", root_path / input.path);
  }
  return *stamp;
}

void copy_parts(InputSource& source, const Fd& root, const Path& root_path) {
  const Fd from = open_file(source.blob, O_RDONLY);
  Fd parent;
  std::string_view parent_path;
  for (InputSource::Part& part : source.parts) {
    require_plain(part.file->path);
    if (!parent || parent_path != parent_part(part.file->path)) {
      parent_path = parent_part(part.file->path);
      parent = make_folder_below(root, root_path, parent_path);
    }
    part.stamp = copy_input(source.blob, from, part, parent, root_path);
  }
}

}  // namespace

void copy_inputs(std::span<InputSource> sources, const Fd& root, const Path& root_path) {
  in_parallel(sources.size(), [&](size_t index) { copy_parts(sources[index], root, root_path); });
}

Fd make_folder_below(const Fd& root, const Path& root_path, std::string_view path) {
  if (!path.empty()) {
    require_plain(path);
  }
  Fd folder = open_folder_below(root.get(), path, S_IRWXU);
  if (!folder) {
    fail_errno("cannot make the folder {}", root_path / path);
  }
  return folder;
}

void require_plain(std::string_view path) {
  if (!is_plain_path(path)) {
    fail(Problem::invalid, "'{}' is not a plain path below the job's folder", path);
  }
}

int64_t latest_input_time() {
  return (now_ns() / k_ns_per_second) - k_least_age_seconds;
}

std::array<timespec, 2> modified_at(int64_t seconds) {
  return {{{.tv_sec = 0, .tv_nsec = UTIME_OMIT}, {.tv_sec = seconds, .tv_nsec = 0}}};
}

}  // namespace gpurun

#include "common/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "common/system.hpp"
#include "schema/error.hpp"
#include "schema/units.hpp"

namespace gpurun {

namespace fs = std::filesystem;

std::optional<std::string> read_file(const Path& path) {
  try {
    const Fd file = try_open_file(path, O_RDONLY);
    return file ? std::optional(read_to_end(file.get())) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

Strings list_folder(const Path& folder) {
  Strings names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  std::ranges::sort(names);
  return names;
}

bool file_exists(const Path& path) {
  return access(path.c_str(), F_OK) == 0;
}

void make_folders(const Path& folder) {
  if (folder.empty() || file_exists(folder)) {
    return;
  }
  make_folders(folder.parent_path());
  if (mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
    fail_errno("cannot make the folder {}", folder);
  }
}

void make_private_folder(const Path& folder) {
  make_folders(folder);
  struct stat status{};
  if (stat(folder.c_str(), &status) != 0) {
    fail_errno("cannot examine {}", folder);
  }
  if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid()) {
    fail(Problem::system, "{} is not a folder of yours; remove it or choose another place", folder);
  }
  if ((status.st_mode & (S_IRWXG | S_IRWXO)) != 0 && chmod(folder.c_str(), S_IRWXU) != 0) {
    fail_errno("cannot close {} to other users", folder);
  }
}

void remove_tree(const Path& path) {
  std::error_code error;
  if (fs::is_directory(fs::symlink_status(path, error))) {
    chmod(path.c_str(), S_IRWXU);
    for (const auto& name : list_folder(path)) {
      remove_tree(path / name);
    }
  }
  if (::remove(path.c_str()) != 0 && errno != ENOENT) {
    fail_errno("cannot remove {}", path);
  }
}

void link_or_copy(const Path& from, const Path& to) {
  if (link(from.c_str(), to.c_str()) != 0) {
    copy_unless_present(from, to);
  }
}

void copy_unless_present(const Path& from, const Path& to) {
  if (file_exists(to)) {
    return;
  }
  NewFile copy(to, static_cast<mode_t>(fs::status(from).permissions()) & S_IRWXU);
  copy.copy_from(from);
  copy.commit(Durability::synced);
}

NewFile::NewFile(Path path, mode_t mode)
    : m_path(std::move(path)),
      m_temporary(m_path.parent_path() / (".partial-" + random_hex(8))),
      m_file(open(m_temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)) {
  if (!m_file) {
    fail_errno("cannot write in {}", m_path.parent_path());
  }
}

NewFile::~NewFile() {
  if (!m_temporary.empty()) {
    unlink(m_temporary.c_str());
  }
}

void NewFile::write(std::string_view bytes) {
  if (!try_write_all(m_file.get(), bytes)) {
    fail_errno("cannot write in {}", m_path.parent_path());
  }
}

void NewFile::copy_from(const Path& source) {
  const Fd file = open_file(source, O_RDONLY);
  for (uint64_t offset = 0; offset < size_of(file.get()); offset += k_mib) {
    write(read_at(file.get(), offset, k_mib));
  }
}

void NewFile::commit(Durability durability) {
  const bool synced = durability == Durability::synced;
  // NFS reports a full quota only here, at the sync or the close.
  if ((synced && fdatasync(m_file.get()) != 0) || close(m_file.release()) != 0 ||
      rename(m_temporary.c_str(), m_path.c_str()) != 0) {
    fail_errno("cannot write in {}", m_path.parent_path());
  }
  m_temporary.clear();
  if (synced) {
    sync_folder(m_path.parent_path());
  }
}

void write_file(const Path& path, std::string_view bytes, mode_t mode, Durability durability) {
  NewFile file(path, mode);
  file.write(bytes);
  file.commit(durability);
}

void sync_folder(const Path& folder) {
  // Some network file systems refuse this; their folder operations are synchronous anyway.
  fsync(try_open_file(folder, O_RDONLY | O_DIRECTORY).get());
}

}  // namespace gpurun

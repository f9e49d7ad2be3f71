#include "client/folder/delivery.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "client/folder/exclusions.hpp"
#include "common/system.hpp"
#include "common/tree.hpp"

namespace gpurun {
namespace {

/// Past this many files and folders, one sync of their file system is faster than one each.
constexpr size_t k_max_single_syncs = 64;

/// Why no job may write there; empty if one may.
std::string objection_to(const std::string& path) {
  if (!is_plain_path(path)) {
    return "it is not a plain path below this folder";
  }
  for (auto& part : split(lowercase(path), '/')) {
    part.erase(part.find_last_not_of(". ") + 1);  // Windows file systems drop these.
    if (part == ".git" || part == "gpurun.toml" || part == k_ignore_file) {
      return formatted("a job may not write to {}", part);
    }
  }
  return "";
}

/// `results.csv`, then `results.job12.csv`, `results.job12-2.csv` and so on.
std::string candidate_name(const Path& name, const std::string& job, int attempt) {
  if (attempt == 0) {
    return name;
  }
  return formatted("{}.job{}{}{}", name.stem(), job, attempt > 1 ? formatted("-{}", attempt) : "",
                   name.extension());
}

}  // namespace

struct Delivery::Incoming {
  ResultFile file;
  Strings replaceable;
  std::string refusal;
  Fd parent;
  std::string temporary;
  Fd content;
  Sha256 hash;
  uint64_t size = 0;

  ~Incoming() {
    if (!temporary.empty()) {
      unlinkat(parent.get(), temporary.c_str(), 0);
    }
  }

  void open(const Fd& root) {
    parent = open_folder_below(root.get(), parent_part(file.path), ACCESSPERMS);
    if (!parent && (errno == ENOTDIR || errno == ELOOP)) {
      refusal = "a symlink or a file stands where its folder would be";
      return;
    }
    const std::string name = ".gpurun-partial-" + random_hex(8);
    if (parent) {
      content = open_at(parent.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL,
                        file.executable ? ACCESSPERMS : DEFFILEMODE);
    }
    if (content) {
      temporary = name;
    } else {
      refusal = describe_errno(errno);
    }
  }

  /// What giving it this name would be; nothing if that would lose what has the name now.
  std::optional<Arrival> judge(const std::string& name, const std::string& sha256) const {
    const auto local = stamp_at(parent.get(), name.c_str());
    if (!local) {
      return errno == ENOENT ? Arrival::created : Arrival::refused;
    }
    const bool may_match = local->is_file() && (local->size == size || !replaceable.empty());
    const Fd opened = may_match ? open_at(parent.get(), name.c_str(), O_RDONLY) : Fd();
    if (!opened) {
      return std::nullopt;
    }
    const std::string present = hash_file(opened.get()).sha256;
    // An editor takes no lock, and may have saved during the reading.
    if (!local->same_version(stamp_at(parent.get(), name.c_str()).value_or(FileStamp()))) {
      return std::nullopt;
    }
    const mode_t mode = local->mode & ACCESSPERMS;
    if (present == sha256) {
      if (file.executable && !local->is_executable()) {
        fchmod(opened.get(), mode | S_IXUSR);
      }
      return Arrival::identical;
    }
    if (std::ranges::count(replaceable, present) == 0) {
      return std::nullopt;
    }
    fchmodat(parent.get(), temporary.c_str(), mode, 0);
    return Arrival::replaced;
  }

  Delivered place(const std::string& job) {
    const std::string sha256 = hash.finish();
    // Held until `parent` closes. A file system without locks still gets its files.
    TEMP_FAILURE_RETRY(flock(parent.get(), LOCK_EX));
    for (int attempt = 0;; ++attempt) {
      const std::string name = candidate_name(last_part(file.path), job, attempt);
      const auto arrival = judge(name, sha256);
      if (!arrival) {
        continue;
      }
      if (*arrival == Arrival::refused ||
          (*arrival != Arrival::identical &&
           renameat(parent.get(), temporary.c_str(), parent.get(), name.c_str()) != 0)) {
        return {.path = file.path, .reason = describe_errno(errno)};
      }
      if (attempt == 0) {
        return {*arrival, file.path, sha256};
      }
      return {Arrival::kept_beside, path_below(parent_part(file.path), name), sha256,
              formatted("the job did not start from the {} that is here", file.path)};
    }
  }
};

Delivery::Delivery(Path folder, std::string job)
    : m_folder(std::move(folder)),
      m_job(std::move(job)),
      m_root(open_file(m_folder, O_RDONLY | O_DIRECTORY)) {}

Delivery::~Delivery() = default;

bool Delivery::begin(const ResultFile& file, Strings replaceable) {
  m_incoming = std::make_unique<Incoming>();
  m_incoming->file = file;
  m_incoming->replaceable = std::move(replaceable);
  m_incoming->refusal = objection_to(file.path);
  if (m_incoming->refusal.empty()) {
    m_incoming->open(m_root);
  }
  return m_incoming->refusal.empty();
}

void Delivery::write(std::string_view bytes) {
  if (!m_incoming->refusal.empty()) {
    return;
  }
  write_all(m_incoming->content.get(), bytes, m_folder / m_incoming->file.path);
  m_incoming->hash.add(bytes);
  m_incoming->size += bytes.size();
}

Delivered Delivery::commit() {
  const auto incoming = std::move(m_incoming);
  const ResultFile& file = incoming->file;
  if (incoming->refusal.empty() && incoming->size < file.size) {
    incoming->refusal = formatted("only {} of its {} bytes arrived", incoming->size, file.size);
  }
  if (!incoming->refusal.empty()) {
    return {.path = file.path, .reason = incoming->refusal};
  }
  close_written(std::move(incoming->content), m_folder / file.path);
  Delivered delivered = incoming->place(m_job);
  if (delivered.arrival != Arrival::refused) {
    for (std::string_view path = delivered.path; m_unsynced.emplace(path).second;) {
      path = parent_part(path);
    }
  }
  return delivered;
}

void Delivery::abandon() {
  m_incoming.reset();
}

void Delivery::finish() {
  const bool is_many = m_unsynced.size() > k_max_single_syncs;
  std::set<uint64_t> synced_devices;
  for (const auto& path : m_unsynced) {
    const auto stamp = stamp_at(m_root.get(), path.empty() ? "." : path.c_str());
    if (!stamp || (is_many && !synced_devices.insert(stamp->device).second)) {
      continue;
    }
    const Fd file = open_at(m_root.get(), path.empty() ? "." : path.c_str(), O_RDONLY);
    // Some network file systems refuse to sync a folder.
    if (file && (is_many ? syncfs(file.get()) : fsync(file.get())) != 0 && errno != EINVAL) {
      fail_errno("cannot write {}", m_folder / path);
    }
  }
  m_unsynced.clear();
}

bool matches_outputs(std::string_view path, const Strings& patterns) {
  for (const auto& text : patterns) {
    const PathPattern pattern(text);
    for (std::string_view part = path; !part.empty(); part = parent_part(part)) {
      if (pattern.matches(std::string(part), part != path)) {
        return true;
      }
    }
  }
  return patterns.empty();
}

}  // namespace gpurun

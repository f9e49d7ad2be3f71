#include "agent/workspace/workspace.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <unordered_set>

#include "agent/workspace/input_copies.hpp"
#include "common/files.hpp"

namespace gpurun {
namespace {

/// Fewer files are removed in no time; more bytes might not fit in the quota beside the new ones.
constexpr size_t k_many_files = 200;
constexpr uint64_t k_most_left_behind = 128 * k_mib;

Path link_target(const std::string& name, const std::string& typed, const Path& home) {
  Path target = typed == "~" ? home : home / typed.substr(typed.starts_with("~/") ? 2 : 0);
  if (!file_exists(target)) {
    const std::string cause = describe_errno(errno);
    fail(Problem::invalid, "--link {}: cannot reach {} from the node ({}); check the path", name,
         target, cause);
  }
  return target;
}

std::unordered_set<std::string_view> folders_of(const JobSpec& spec) {
  std::unordered_set<std::string_view> folders;
  const auto add = [&](std::string_view path) {
    while (!path.empty() && folders.insert(path).second) {
      path = parent_part(path);
    }
  };
  std::ranges::for_each(spec.folders, add);
  for (const auto& file : spec.files) {
    add(parent_part(file.path));
  }
  return folders;
}

bool is_same_input(const InputFile& one, const InputFile& other) {
  return one.sha256 == other.sha256 && one.executable == other.executable &&
         one.modified == other.modified;
}

}  // namespace

void Workspace::fill(const JobSpec& spec, const BlobPath& blob_path, const Path& home,
                     std::optional<Workspace> spare) {
  make_folders(m_path.parent_path());
  if (!list_folder(m_path).empty()) {
    fail(Problem::conflict, "{} holds another job's files; move them away and submit again",
         m_path);
  }
  m_is_ours = true;
  if (spare && spare->m_is_ours) {
    use_spare(std::move(*spare), spec);
  }
  make_folders(m_path);
  const Fd root = open_file(m_path, O_RDONLY | O_DIRECTORY);
  for (const auto& folder : spec.folders) {
    make_folder_below(root, m_path, folder);
  }
  for (const auto& [name, typed] : spec.links) {
    require_plain(name);
    const Path target = link_target(name, typed, home);
    const Fd parent = make_folder_below(root, m_path, parent_part(name));
    if (symlinkat(target.c_str(), parent.get(), std::string(last_part(name)).c_str()) != 0) {
      fail_errno("--link {}: cannot make {}", name, m_path / name);
    }
  }
  copy_missing(root, spec, blob_path);
}

void Workspace::use_spare(Workspace spare, const JobSpec& spec) {
  spare.finish_clearing();
  Inputs wanted(spec.files.size());
  for (const auto& file : spec.files) {
    wanted.emplace(file.path, &file);
  }
  if (spare.is_mostly_in_the_way(wanted)) {
    m_clearing = std::async([old = std::move(spare)]() mutable { old.tidy(); });
  } else {
    take_over(spare, spec, wanted);
  }
}

bool Workspace::is_mostly_in_the_way(const Inputs& wanted) const {
  size_t unwanted = 0;
  uint64_t size = 0;
  for (const auto& [path, copy] : m_copies) {
    const auto input = wanted.find(path);
    unwanted += input == wanted.end() || !is_same_input(copy.input, *input->second) ? 1 : 0;
    size += copy.input.size;
  }
  return unwanted > std::max(k_many_files, m_copies.size() / 2) && size <= k_most_left_behind;
}

void Workspace::finish_clearing() {
  if (m_clearing.valid()) {
    m_clearing.wait();
  }
}

void Workspace::take_over(Workspace& spare, const JobSpec& spec, const Inputs& wanted) {
  unlink(mark_path(spare.m_path).c_str());
  if (rename(spare.m_path.c_str(), m_path.c_str()) != 0) {
    spare.tidy();
    return;
  }
  chmod(m_path.c_str(), S_IRWXU);
  const auto folders = folders_of(spec);
  m_copies.reserve(spec.files.size());

  const auto keep_or_remove = [&](const TreeEntry& entry) {
    const auto input = wanted.find(entry.path);
    auto copy = spare.m_copies.extract(entry.path);
    if (copy && input != wanted.end() && is_same_input(copy.mapped().input, *input->second) &&
        copy.mapped().stamp.same_version(entry.stamp)) {
      m_copies.insert(std::move(copy));
    } else {
      remove_tree(m_path / entry.path);
    }
  };
  const auto enter_or_remove = [&](const TreeEntry& entry) {
    const bool stays = folders.contains(entry.path) && (entry.stamp.mode & ACCESSPERMS) == S_IRWXU;
    if (!stays) {
      remove_tree(m_path / entry.path);
    }
    return stays;
  };
  if (!walk_tree(m_path, {.file = keep_or_remove, .enter = enter_or_remove})) {
    m_copies.clear();
    remove_tree(m_path);
  }
}

void Workspace::copy_missing(const Fd& root, const JobSpec& spec, const BlobPath& blob_path) {
  std::vector<InputSource> sources;
  std::vector<bool> is_packed(spec.files.size());
  for (const Pack& pack : spec.packs) {
    InputSource source;
    uint64_t offset = 0;
    for (const uint32_t place : pack.files) {
      const InputFile& file = spec.files.at(place);
      is_packed[place] = true;
      if (!m_copies.contains(file.path)) {
        source.parts.push_back({&file, offset});
      }
      offset += file.size;
    }
    if (!source.parts.empty()) {
      source.blob = blob_path(pack);
      sources.push_back(std::move(source));
    }
  }
  for (size_t place = 0; const InputFile& file : spec.files) {
    if (!is_packed[place++] && !m_copies.contains(file.path)) {
      sources.push_back({blob_path(file), {{&file}}});
    }
  }
  copy_inputs(sources, root, m_path);
  for (const InputSource& source : sources) {
    for (const InputSource::Part& part : source.parts) {
      m_copies.emplace(part.file->path, Copy{*part.file, part.stamp});
    }
  }
}

void Workspace::mark() {
  Mark mark(m_copies.size());
  const int64_t latest = latest_input_time();
  const auto note = [&](const TreeEntry& entry) {
    FileStamp stamp = entry.stamp;
    // Built or patched since the filling.
    if (stamp.is_file() && stamp.modified_ns / k_ns_per_second > latest) {
      utimensat(entry.parent, entry.name, modified_at(latest).data(), AT_SYMLINK_NOFOLLOW);
      stamp = stamp_at(entry.parent, entry.name).value_or(stamp);
    }
    mark.emplace(entry.path, stamp);
  };
  walk_tree(m_path, {.file = note});
  m_mark = std::move(mark);
}

void Workspace::save_mark() const {
  if (m_mark) {
    write_mark(m_path, *m_mark);
  }
}

Results Workspace::results() const {
  return m_mark ? results_since(m_path, *m_mark) : Results();
}

bool Workspace::tidy() {
  finish_clearing();
  const auto remove_file = [&](const TreeEntry& entry) {
    if (!m_mark || !is_result(entry, *m_mark)) {
      unlinkat(entry.parent, entry.name, 0);
    }
  };
  const auto remove_if_empty = [](const TreeEntry& entry) {
    unlinkat(entry.parent, entry.name, AT_REMOVEDIR);
  };
  if (m_is_ours) {
    walk_tree(m_path, {.file = remove_file, .leave = remove_if_empty});
  }
  m_copies.clear();
  if (rmdir(m_path.c_str()) != 0 && errno != ENOENT) {
    return false;
  }
  unlink(mark_path(m_path).c_str());
  return true;
}

}  // namespace gpurun

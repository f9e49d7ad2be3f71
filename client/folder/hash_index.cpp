#include "client/folder/hash_index.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "client/folder/pack_groups.hpp"
#include "common/files.hpp"
#include "common/sha256.hpp"

namespace gpurun {
namespace {

constexpr std::string_view k_format = "gpurun hashes 2\n";
constexpr size_t k_max_indexed_files = 2 * k_max_files;
constexpr size_t k_max_projects = 64;

/// Whether any later write must give the file another change time. Without a fraction, the file
/// system may count in steps of two seconds; with one, in the kernel's ticks.
bool has_settled(const FileStamp& stamp, int64_t now) {
  const bool is_coarse = stamp.changed_ns % k_ns_per_second == 0;
  return std::chrono::nanoseconds(now - stamp.changed_ns) > (is_coarse ? 3000ms : 100ms);
}

constexpr auto k_identity = [](const auto& entry) {
  return std::pair(entry.stamp.device, entry.stamp.inode);
};

FileContent read_content(const Fd& file, const FileStamp& stamp, const Path& source,
                         std::optional<std::string>* kept) {
  if (stamp.size > k_max_packed_size) {
    return {hash_file(file.get()), classify(source)};
  }
  std::string bytes = read_to_end(file.get());
  FileContent content{hash_bytes(bytes), classify_bytes(bytes)};
  if (kept != nullptr) {
    *kept = std::move(bytes);
  }
  return content;
}

void forget_oldest_projects(const Path& state) {
  std::vector<std::pair<int64_t, std::string>> indexes;
  for (auto& name : list_folder(state)) {
    const auto stamp = stamp_of(state / name).value_or(FileStamp());
    indexes.emplace_back(stamp.modified_ns, std::move(name));
  }
  std::ranges::sort(indexes, std::greater());
  for (; indexes.size() > k_max_projects; indexes.pop_back()) {
    unlink((state / indexes.back().second).c_str());
  }
}

}  // namespace

HashIndex::HashIndex(const Path& state, const Path& project)
    : m_path(state / hash_bytes(project.native()).sha256) {
  const Fd file = try_open_file(m_path, O_RDONLY);
  const std::string bytes =
      file ? read_at(file.get(), 0, k_format.size() + k_max_indexed_files * sizeof(Entry)) : "";
  if (bytes.starts_with(k_format) && bytes.size() > k_format.size() &&
      (bytes.size() - k_format.size()) % sizeof(Entry) == 0) {
    m_known.resize((bytes.size() - k_format.size()) / sizeof(Entry));
    std::memcpy(m_known.data(), &bytes[k_format.size()], m_known.size() * sizeof(Entry));
  }
  // A crash can leave blocks of zeros.
  std::erase_if(m_known, [](const Entry& entry) {
    return entry.sha256.front() == '\0' || entry.sha256.back() == '\0';
  });
}

std::optional<FileContent> HashIndex::find(const FileStamp& stamp) {
  const auto known =
      std::ranges::lower_bound(m_known, std::pair(stamp.device, stamp.inode), {}, k_identity);
  if (known == m_known.end() || known->stamp.device != stamp.device ||
      !known->stamp.same_version(stamp)) {
    return std::nullopt;
  }
  std::atomic_ref(known->is_used) = 1;
  return FileContent{{{known->sha256.data(), known->sha256.size()}, stamp.size},
                     static_cast<FileKind>(known->kind)};
}

void HashIndex::learn(const FileStamp& stamp, const FileContent& content) {
  Entry entry{.stamp = stamp, .kind = static_cast<uint32_t>(content.kind), .is_used = 1};
  content.blob.sha256.copy(entry.sha256.data(), entry.sha256.size());
  const std::scoped_lock lock(m_mutex);
  m_learnt.push_back(entry);
}

FileContent HashIndex::content_of(const SelectedFile& file, std::optional<std::string>* bytes) {
  if (auto known = find(file.stamp)) {
    return std::move(*known);
  }
  const int64_t start = now_ns();
  const Path source = file.source;
  const Fd opened = open_file(source, O_RDONLY);
  FileContent content = read_content(opened, file.stamp, source, bytes);
  if (has_settled(file.stamp, start) && content.blob.size == file.stamp.size &&
      stamp_of(opened).same_version(file.stamp)) {
    learn(file.stamp, content);
  }
  return content;
}

void HashIndex::save() {
  if (m_learnt.empty()) {
    return;
  }
  std::vector<Entry> entries = std::exchange(m_learnt, {});
  const bool is_full = entries.size() + m_known.size() > k_max_indexed_files;
  std::ranges::sort(entries, {}, k_identity);
  const auto learnt = std::ssize(entries);
  std::ranges::copy_if(m_known, std::back_inserter(entries),
                       [&](const Entry& entry) { return !is_full || entry.is_used != 0; });
  // The merge is stable, so a file's new version comes first, and stays.
  std::ranges::inplace_merge(entries, entries.begin() + learnt, {}, k_identity);
  entries.erase(std::ranges::unique(entries, {}, k_identity).begin(), entries.end());
  entries.resize(std::min(entries.size(), k_max_indexed_files));
  for (Entry& entry : entries) {
    entry.is_used = 0;
  }
  try {
    make_folders(m_path.parent_path());
    NewFile index(m_path);
    index.write(k_format);
    index.write({reinterpret_cast<const char*>(entries.data()), entries.size() * sizeof(Entry)});
    index.commit(Durability::cached);
  } catch (const Error&) {
    return;  // The job does not depend on it.
  }
  if (m_known.empty()) {
    forget_oldest_projects(m_path.parent_path());
  }
}

}  // namespace gpurun

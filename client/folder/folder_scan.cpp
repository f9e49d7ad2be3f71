#include "client/folder/folder_scan.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

namespace gpurun {
namespace {

/// Bounds the time spent on a tree that is mostly folders, or files that stay.
constexpr size_t k_max_entries = 5 * k_max_files;

class Scanner {
 public:
  explicit Scanner(const ScanRequest& request) : m_request(request) {}

  Scan run() {
    if (const auto stamp = stamp_of(m_request.source)) {
      add_folder({m_request.source, m_request.path, *stamp});
    }
    return std::move(m_scan);
  }

 private:
  void add_folder(const SelectedFile& folder) {
    const std::pair identity(folder.stamp.device, folder.stamp.inode);
    if (std::ranges::count(m_above, identity) > 0) {
      leave_out(folder, "a symlink in a circle");
      return;
    }
    m_above.push_back(identity);
    const size_t before = m_scan.files.size() + m_scan.folders.size();
    const Fd opened = try_open_file(folder.source, O_RDONLY | O_DIRECTORY);
    const auto visit = [&](const char* name) {
      add_entry(opened, name, {path_below(folder.source, name), path_below(folder.path, name)});
      check_limits();
      return !m_scan.excess;
    };
    if (!opened || !each_name(opened.get(), visit)) {
      leave_out(folder, "unreadable");
    } else if (before == m_scan.files.size() + m_scan.folders.size() && !folder.path.empty()) {
      m_scan.folders.push_back(folder.path);
    }
    m_above.pop_back();
  }

  void add_entry(const Fd& parent, const char* name, SelectedFile entry) {
    ++m_entries;
    const auto stamp =
        m_request.is_settled(entry.path) ? std::nullopt : stamp_at(parent.get(), name);
    if (!stamp) {
      return;
    }
    entry.stamp = *stamp;
    const char* reason = objection(entry.path, stamp->is_folder());
    if (reason == nullptr && stamp->is_symlink()) {
      reason = follow(entry);
    }
    if (reason != nullptr) {
      leave_out(entry, reason);
    } else if (entry.stamp.is_folder()) {
      add_folder(entry);
    } else if (!entry.stamp.is_file()) {
      leave_out(entry, "not a regular file");
    } else if (!is_readable(entry)) {
      leave_out(entry, "unreadable");
    } else {
      m_bytes += entry.stamp.size;
      m_scan.files.push_back(std::move(entry));
    }
  }

  /// Why the last part of `path` stays; null if it may go.
  const char* objection(const std::string& path, bool is_folder) const {
    const std::string_view name = last_part(path);
    if (is_key(name)) {
      return k_reason_key;
    }
    if (m_request.takes_all ? name == ".git" : name.starts_with('.')) {
      return "hidden";
    }
    if (!m_request.takes_all && is_build_intermediate(name)) {
      return "build intermediate";
    }
    if (!m_request.takes_all && is_profiler_report(name)) {
      return "a profiler's report";
    }
    const std::string& base = m_request.ignore_below;
    const size_t start = path.starts_with(base + "/") ? base.size() + 1 : 0;
    const bool is_ignored =
        m_request.ignore != nullptr && m_request.ignore->ignores(path.substr(start), is_folder);
    return is_ignored ? "in .gpurunignore" : nullptr;
  }

  /// Lets a symlink stand for its target, if that could itself go; else says why not.
  const char* follow(SelectedFile& link) const {
    const auto stamp = stamp_of(link.source);
    if (!stamp) {
      return "a broken symlink";
    }
    link.stamp = *stamp;
    const auto target = resolve_within(link.source, m_request.bounds);
    if (!target) {
      return k_reason_leads_outside;
    }
    const char* reason = objection(link.path, stamp->is_folder());
    for (std::string_view path = *target; reason == nullptr && !path.empty();
         path = parent_part(path)) {
      reason = objection(std::string(path), path != *target || stamp->is_folder());
    }
    return reason;
  }

  bool is_readable(const SelectedFile& file) const {
    return (file.stamp.owner == m_user && (file.stamp.mode & S_IRUSR) != 0) ||
           access(file.source.c_str(), R_OK) == 0;
  }

  void leave_out(const SelectedFile& entry, const char* reason) {
    if (entry.path != path_below(m_request.ignore_below, k_ignore_file)) {
      const std::string path = entry.path.empty() ? "." : entry.path;
      m_scan.left_out.push_back({entry.stamp.is_folder() ? path + "/" : path, reason});
    }
  }

  void check_limits() {
    if (m_scan.files.size() + m_scan.folders.size() > m_request.max_files) {
      m_scan.excess = formatted("over {} files", m_request.max_files);
    } else if (m_bytes > m_request.max_bytes) {
      m_scan.excess = formatted("over {} MiB", m_request.max_bytes / k_mib);
    } else if (m_entries > k_max_entries) {
      m_scan.excess = formatted("over {} entries", k_max_entries);
    }
  }

  const ScanRequest& m_request;
  uid_t m_user = geteuid();
  Scan m_scan;
  std::vector<std::pair<uint64_t, uint64_t>> m_above;
  uint64_t m_bytes = 0;
  size_t m_entries = 0;
};

}  // namespace

Scan scan_folder(const ScanRequest& request) {
  return Scanner(request).run();
}

std::optional<std::string> resolve_within(const Path& source, const Strings& bounds) {
  std::error_code error;
  const Path real = std::filesystem::canonical(source, error);
  for (const auto& bound : bounds) {
    if (!error && is_within(real.native(), bound)) {
      return real == bound ? "" : real.lexically_relative(bound).native();
    }
  }
  return std::nullopt;
}

}  // namespace gpurun

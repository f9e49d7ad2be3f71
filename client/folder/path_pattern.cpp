#include "client/folder/path_pattern.hpp"

#include <fnmatch.h>

#include <algorithm>

namespace gpurun {
namespace {

constexpr std::string_view k_any_parts = "**";

/// Going back only to the latest `**` is enough, and bounds the work.
bool matches_parts(const Strings& pattern, const Strings& path) {
  std::optional<std::pair<size_t, size_t>> retry;
  size_t next = 0;
  for (size_t part = 0; part < path.size();) {
    if (next < pattern.size() && pattern[next] == k_any_parts) {
      retry.emplace(++next, part);
    } else if (next < pattern.size() &&
               fnmatch(pattern[next].c_str(), path[part].c_str(), 0) == 0) {
      ++next;
      ++part;
    } else if (retry) {
      next = retry->first;
      part = ++retry->second;
    } else {
      return false;
    }
  }
  return next == pattern.size();
}

}  // namespace

PathPattern::PathPattern(std::string_view text)
    : m_parts(words(text, "/")),
      m_folders_only(text.ends_with('/')),
      m_at_any_depth(m_parts.size() == 1 && !text.starts_with('/')) {
  std::erase(m_parts, ".");
  if (m_parts.empty() && text.starts_with('.')) {
    m_parts = {"*"};
    m_folders_only = false;
  }
}

bool PathPattern::matches(const std::string& path, bool is_folder) const {
  if (m_folders_only && !is_folder) {
    return false;
  }
  if (m_at_any_depth) {
    return fnmatch(m_parts.front().c_str(), &path[path.rfind('/') + 1], 0) == 0;
  }
  return matches_parts(m_parts, split(path, '/'));
}

}  // namespace gpurun

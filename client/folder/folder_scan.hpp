// Lists what may travel of one folder.
#pragma once

#include "client/folder/exclusions.hpp"
#include "client/folder/selection.hpp"

namespace gpurun {

constexpr const char* k_reason_key = "looks like a key";
constexpr const char* k_reason_leads_outside = "a symlink out of this folder";

struct ScanRequest {
  /// Absolute.
  std::string source;
  /// Its place in the job; empty for the job's folder itself.
  std::string path;
  /// Canonical folders that symlinks may lead into.
  Strings bounds;
  /// Paths in the job that are spoken for: they are neither looked at nor counted.
  std::function<bool(const std::string&)> is_settled;
  /// Hidden files and build intermediates too. Keys and .git never go.
  bool takes_all = false;
  const IgnoreRules* ignore = nullptr;
  /// Where in the job the folder of those rules is.
  std::string ignore_below;
  size_t max_files = k_max_folder_files;
  uint64_t max_bytes = k_max_folder_bytes;
};

struct Scan {
  std::vector<SelectedFile> files;
  /// Those in which nothing goes.
  Strings folders;
  std::vector<LeftOut> left_out;
  /// "over 2000 files" if the scan stopped at a limit. The rest is then incomplete.
  std::optional<std::string> excess;
};

Scan scan_folder(const ScanRequest& request);

/// Where `source` really is, relative to the first of `bounds` that holds it.
std::optional<std::string> resolve_within(const Path& source, const Strings& bounds);

}  // namespace gpurun

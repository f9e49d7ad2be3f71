// Which of the user's files travel with a job.
#pragma once

#include "common/tree.hpp"
#include "schema/job.hpp"

namespace gpurun {

/// Limits for a folder that --in does not name.
constexpr size_t k_max_folder_files = 2'000;
constexpr uint64_t k_max_folder_bytes = 100 * k_mib;

struct FolderRequest {
  /// The current folder; absolute.
  Path folder;
  Path home;
  std::optional<Path> program;
  /// For a program that gpurun builds, here or on the node: the name that it should have.
  std::optional<std::string> program_name;
  Strings args;
  /// --in, as typed.
  Strings inputs;
  bool bare = false;
  /// The names that --link takes in the job's folder.
  Strings links;
};

struct SelectedFile {
  /// Absolute.
  std::string source;
  /// In the job's folder.
  std::string path;
  FileStamp stamp;
};

struct LeftOut {
  /// A folder's ends with a slash.
  std::string path;
  /// "hidden", "looks like a key", "outside this folder", ...
  std::string reason;
};

struct Selection {
  /// Sorted by path; the program is among them.
  std::vector<SelectedFile> files;
  /// To be made even though no file may be in them.
  Strings folders;
  /// The program's path in the job; empty if the request has neither a program nor a name for one.
  std::string program;
  Strings args;
  /// "sending this folder (12 files, 1.2 MiB); left out: .git/, main.o"
  std::string summary;
  /// Only what is named goes.
  bool folder_stays = false;
  /// The first few, starting with what the arguments name.
  std::vector<LeftOut> left_out;
  size_t left_out_count = 0;
};

/// Opens no file but .gpurunignore.
Selection select_files(const FolderRequest& request);

/// For a job that has failed: "not sent: a.pem (looks like a key), ...". Empty if all went.
std::string describe_left_out(const Selection& selection);

}  // namespace gpurun

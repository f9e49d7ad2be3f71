// The folder that a job runs in.
#pragma once

#include <future>

#include "agent/workspace/results.hpp"

namespace gpurun {

/// Where a blob's content can be read.
using BlobPath = std::function<Path(const Blob&)>;

class Workspace {
 public:
  explicit Workspace(Path folder) : m_path(std::move(folder)) {}

  const Path& path() const { return m_path; }

  /// Makes the folder, which must be missing or empty, with exactly the job's files, folders and
  /// links. A link's target is relative to `home`. A `spare` is the untidied workspace of a job
  /// whose results() were empty: its folder is taken over, and only what differs is copied. One
  /// that is mostly in the way is removed in the background instead.
  void fill(const JobSpec& spec, const BlobPath& blob_path, const Path& home,
            std::optional<Workspace> spare = std::nullopt);

  /// Call just before the program starts: nothing that is there by now is a result.
  void mark();
  /// Lets results_so_far() work.
  void save_mark() const;
  /// None before mark().
  Results results() const;
  /// Removes all but the results. True if there are none, and the folder and its mark are gone.
  bool tidy();

 private:
  struct Copy {
    InputFile input;
    FileStamp stamp;
  };
  using Copies = std::unordered_map<std::string, Copy>;

  using Inputs = std::unordered_map<std::string_view, const InputFile*>;

  void use_spare(Workspace spare, const JobSpec& spec);
  bool is_mostly_in_the_way(const Inputs& wanted) const;
  void take_over(Workspace& spare, const JobSpec& spec, const Inputs& wanted);
  void finish_clearing();
  void copy_missing(const Fd& root, const JobSpec& spec, const BlobPath& blob_path);

  Path m_path;
  bool m_is_ours = false;
  Copies m_copies;
  std::optional<Mark> m_mark;
  /// Of a spare that was not taken over.
  std::future<void> m_clearing;
};

}  // namespace gpurun

// The folder that a program runs in.
#pragma once

#include "agent/allocation_folder.hpp"

namespace gpurun {

/// Copies, so that a program that writes to its input harms no cache.
void copy_inputs(const AllocationFolder& allocation, const std::vector<InputFile>& files,
                 const Path& folder);

class JobFolder {
 public:
  JobFolder(const AllocationFolder& allocation, const std::string& job)
      : m_allocation(allocation), m_path(allocation.site().jobs() / job) {}

  const Path& path() const { return m_path; }

  /// Whether this node sees all of them, whole.
  bool inputs_are_visible(const std::vector<Blob>& blobs) const;
  /// Notes the job's own files as they are when the program starts.
  void remember(const JobSpec& spec);
  /// Removes the inputs that the program did not change. True if nothing else was there.
  bool tidy() const;

 private:
  AllocationFolder m_allocation;
  Path m_path;
  std::map<Path, std::filesystem::file_time_type> m_inputs;
};

}  // namespace gpurun

// Runs a job under nvprof, nsys, ncu or compute-sanitizer, so that stdout and the exit status are
// still the program's.
#pragma once

#include "agent/profile/job_reporter.hpp"
#include "common/process.hpp"

namespace gpurun {

class NvidiaTool {
 public:
  /// `report` is where its file goes, without the suffix; `scratch` is a folder for gpurun's own.
  NvidiaTool(ProfileRequest request, Path report, const Path& scratch, JobReporter reporter);

  /// `may_start_others`: the CUDA program is likely to be a child of the command.
  Command around(Command command, const Path& executable, bool may_start_others) const;
  /// The job's stderr, where the tool's words are.
  void hear(std::string_view bytes);
  /// The program's status, given the tool's. Throws if the tool failed before the program ended.
  ExitStatus finish(ExitStatus tool) const;

 private:
  Strings options(bool may_start_others) const;
  bool was_given(const Strings& names) const;

  ProfileRequest m_request;
  Path m_report;
  Path m_status_file;
  JobReporter m_reporter;
  std::string m_last_heard;
  bool m_counters_are_closed = false;
};

}  // namespace gpurun

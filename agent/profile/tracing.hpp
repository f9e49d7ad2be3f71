// Runs a job under the tracer: gives it the library and a pipe, and reports what comes through.
#pragma once

#include "agent/profile/job_reporter.hpp"
#include "agent/profile/trace_digest.hpp"
#include "common/async_fd.hpp"

namespace gpurun {

class Tracing : public std::enable_shared_from_this<Tracing> {
 public:
  /// Its files go in `folder`. Throws if this agent was built without the tracer.
  Tracing(const Path& folder, JobReporter reporter);

  /// `cuptis`: the libraries to try, best first.
  void add_to(Environment& environment, const Strings& cuptis) const;
  void start();
  /// Once the job's processes are gone.
  void finish();

 private:
  Task<> keep_reading();
  Task<> keep_reporting();
  size_t read_some();
  void send_events(size_t at_least);
  void report();

  Path m_library;
  Path m_pipe_path;
  AsyncFd m_pipe;
  JobReporter m_reporter;
  TraceDigest m_digest;
  uint64_t m_timeline_size = 0;
  bool m_has_started = false;
  bool m_has_news = false;
};

}  // namespace gpurun

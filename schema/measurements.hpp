// What a runner measures of a job: more records of its journal. Each can be taken twice.
#pragma once

#include "schema/frame.hpp"
#include "schema/job.hpp"
#include "schema/profile.hpp"
#include "schema/trace_record.hpp"

namespace gpurun {

/// All that the tracer has seen so far; it replaces the one before.
struct TraceTotals {
  static constexpr auto k_kind = FrameKind::trace_totals;
  std::string job;
  /// With kernels' names still mangled. The timeline points into this list, which only grows.
  std::vector<ActivityTotal> totals;
  uint64_t processes = 0;
  /// Those of them that are traced and have not exited.
  uint64_t unexited = 0;
  uint64_t dropped = 0;
  uint64_t unfinished = 0;
  uint64_t timeline_events = 0;
  /// Why the first process that could not be traced could not.
  std::optional<std::string> failure;
  /// The job has ended.
  bool last = false;
};
BOOST_DESCRIBE_STRUCT(TraceTotals, (),
                      (job, totals, processes, unexited, dropped, unfinished, timeline_events,
                       failure, last))

/// The body is from pack_events(), and goes at `offset` in the job's timeline.
struct TimelinePiece {
  static constexpr auto k_kind = FrameKind::timeline_piece;
  std::string job;
  uint64_t offset = 0;
};
BOOST_DESCRIBE_STRUCT(TimelinePiece, (), (job, offset))

constexpr size_t k_events_in_piece = 8192;

/// Up to k_events_in_piece, at a few bytes each.
std::string pack_events(std::vector<TraceRecord> events);
/// The events in the sound pieces at the front; no more pieces once it has `most`.
std::vector<TraceRecord> unpack_events(std::string_view pieces, size_t most);

struct GpuSample {
  static constexpr int32_t k_unknown = -1;
  int64_t at_ms = 0;
  int32_t gpu = 0;
  int32_t use_percent = k_unknown;
  int32_t memory_mib = k_unknown;
  int32_t power_watts = k_unknown;
};

/// The body is an array of GpuSample, and goes at `offset` in the job's samples.
struct GpuSamples {
  static constexpr auto k_kind = FrameKind::gpu_samples;
  std::string job;
  uint64_t offset = 0;
  /// Since the job began.
  GpuPeaks peaks;
};
BOOST_DESCRIBE_STRUCT(GpuSamples, (), (job, offset, peaks))

/// One more for the job's notes.
struct JobNote {
  static constexpr auto k_kind = FrameKind::job_note;
  std::string job;
  std::string text;
};
BOOST_DESCRIBE_STRUCT(JobNote, (), (job, text))

template <class T>
std::string_view bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

/// What a tool is called on a node.
std::string_view program_of(ProfileTool tool);

}  // namespace gpurun

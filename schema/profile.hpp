// What the API reports of a job's use of its GPUs. openapi.yaml describes each member.
#pragma once

#include "schema/codec.hpp"

namespace gpurun {

enum class Activity : uint8_t { kernel, copy, memset, api, range };
BOOST_DESCRIBE_ENUM(Activity, kernel, copy, memset, api, range)

/// All that went by one name.
struct ActivityTotal {
  Activity kind = Activity::kernel;
  std::string name;
  uint64_t calls = 0;
  uint64_t total_ns = 0;
  uint64_t min_ns = 0;
  uint64_t max_ns = 0;
  uint64_t bytes = 0;
};
BOOST_DESCRIBE_STRUCT(ActivityTotal, (), (kind, name, calls, total_ns, min_ns, max_ns, bytes))

struct ProfileRow : ActivityTotal {
  uint64_t avg_ns = 0;
  /// Of its section's time, in millionths.
  uint64_t share_ppm = 0;
};
BOOST_DESCRIBE_STRUCT(ProfileRow, (ActivityTotal), (avg_ns, share_ppm))

enum class ProfileState {
  running,
  complete,
  partial,  ///< A traced process did not exit, so its last moments may be missing.
};
BOOST_DESCRIBE_ENUM(ProfileState, running, complete, partial)

/// Each section has its longest total first.
struct ProfileSummary {
  std::string job;
  ProfileState state = ProfileState::running;
  std::vector<ProfileRow> gpu;
  std::vector<ProfileRow> api;
  std::vector<ProfileRow> ranges;
  uint64_t processes = 0;
  /// Counted in the rows.
  uint64_t events = 0;
  /// Fewer than `events` if the timeline is thinned.
  uint64_t timeline_events = 0;
  uint64_t dropped = 0;
  /// Sentences on all that is missing or thinned.
  Strings notes;
};
BOOST_DESCRIBE_STRUCT(ProfileSummary, (),
                      (job, state, gpu, api, ranges, processes, events, timeline_events, dropped,
                       notes))

struct ProfileChange {
  Activity kind = Activity::kernel;
  std::string name;
  std::optional<ProfileRow> before;
  std::optional<ProfileRow> after;
  /// Of the total time, in millionths of what it was; only for a row that both have.
  std::optional<int64_t> change_ppm;
};
BOOST_DESCRIBE_STRUCT(ProfileChange, (), (kind, name, before, after, change_ppm))

/// Each section has its largest change in time first.
struct ProfileDiff {
  std::string before;
  std::string after;
  std::vector<ProfileChange> gpu;
  std::vector<ProfileChange> api;
  std::vector<ProfileChange> ranges;
  Strings notes;
};
BOOST_DESCRIBE_STRUCT(ProfileDiff, (), (before, after, gpu, api, ranges, notes))

/// One GPU's samples, in columns of one length.
struct GpuSeries {
  /// As nvidia-smi numbers it.
  int gpu = 0;
  /// Since the program started.
  std::vector<int64_t> at_ms;
  std::vector<std::optional<int>> use_percent;
  std::vector<std::optional<ByteSize>> memory;
  std::vector<std::optional<int>> power_watts;
};
BOOST_DESCRIBE_STRUCT(GpuSeries, (), (gpu, at_ms, use_percent, memory, power_watts))

struct GpuHistory {
  std::vector<GpuSeries> gpus;
};
BOOST_DESCRIBE_STRUCT(GpuHistory, (), (gpus))

enum class ReportFormat { json, text, csv };
BOOST_DESCRIBE_ENUM(ReportFormat, json, text, csv)

}  // namespace gpurun

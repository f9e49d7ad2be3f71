// A job's events in the order of their starts, laid out in lanes.
#pragma once

#include "schema/measurements.hpp"

namespace gpurun {

enum class LaneKind { stream, range, api };
BOOST_DESCRIBE_ENUM(LaneKind, stream, range, api)

/// Events of one stream or thread. Those that overlap, as nested ranges and the branches of a graph
/// do, are at different depths.
struct Lane {
  uint32_t process = 0;
  LaneKind kind{};
  std::string label;
  size_t depth = 0;
  /// Places in Timeline::events.
  std::vector<uint32_t> events;
};

struct Timeline {
  Timeline(const TraceTotals& totals, std::vector<TraceRecord> unsorted);

  std::vector<Lane> lanes() const;

  /// With starts that count from the first.
  std::vector<TraceRecord> events;
  /// What an event's `name` stands for.
  Strings names;
  std::vector<Activity> kinds;
  uint64_t span_ns = 0;
};

bool is_on_gpu(const TraceRecord& event);

}  // namespace gpurun

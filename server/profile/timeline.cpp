#include "server/profile/timeline.hpp"

#include "server/profile/summary.hpp"

namespace gpurun {
namespace {

/// Deeper events share the last lane.
constexpr size_t k_most_depths = 64;

struct LaneKey {
  uint32_t process;
  LaneKind kind;
  uint32_t device;
  /// The stream, or the thread's number.
  uint32_t lane;
  auto operator<=>(const LaneKey&) const = default;
};

struct Depth {
  uint64_t busy_until = 0;
  std::vector<uint32_t> events;
};

void place_in_depths(std::vector<Depth>& depths, const TraceRecord& event, uint32_t place) {
  auto depth = std::ranges::find_if(
      depths, [&](const Depth& candidate) { return candidate.busy_until <= event.start; });
  if (depth == depths.end()) {
    depths.resize(std::min(depths.size() + 1, k_most_depths));
    depth = depths.end() - 1;
  }
  depth->busy_until = event.start + event.duration;
  depth->events.push_back(place);
}

std::string label_of(const LaneKey& key) {
  if (key.kind == LaneKind::stream) {
    return formatted("GPU {} stream {}", key.device, key.lane);
  }
  return formatted("{} thread {}", key.kind == LaneKind::api ? "API" : "NVTX", key.lane);
}

}  // namespace

bool is_on_gpu(const TraceRecord& event) {
  return event.kind <= RecordKind::memset;
}

Timeline::Timeline(const TraceTotals& totals, std::vector<TraceRecord> unsorted)
    : events(std::move(unsorted)) {
  for (const ActivityTotal& total : totals.totals) {
    names.push_back(readable_name(total));
    kinds.push_back(total.kind);
  }
  // Of two that start together, the outer one first.
  std::sort(events.begin(), events.end(), [](const TraceRecord& left, const TraceRecord& right) {
    return left.start != right.start ? left.start < right.start : left.duration > right.duration;
  });
  const uint64_t origin = events.empty() ? 0 : events.front().start;
  for (TraceRecord& event : events) {
    event.start -= origin;
    span_ns = std::max(span_ns, event.start + event.duration);
  }
}

std::vector<Lane> Timeline::lanes() const {
  // CUPTI's ids of threads mean nothing to a user, so they are numbered as they turn up.
  std::map<uint32_t, std::map<uint32_t, uint32_t>> thread_numbers;
  std::map<LaneKey, std::vector<Depth>> stacks;
  for (uint32_t place = 0; place < events.size(); ++place) {
    const TraceRecord& event = events[place];
    LaneKey key{event.process, LaneKind::stream, event.device, event.lane};
    if (!is_on_gpu(event)) {
      auto& numbers = thread_numbers[event.process];
      key.kind = event.kind == RecordKind::api ? LaneKind::api : LaneKind::range;
      key.lane = numbers.try_emplace(event.lane, numbers.size() + 1).first->second;
    }
    place_in_depths(stacks[key], event, place);
  }
  std::vector<Lane> lanes;
  for (auto& [key, depths] : stacks) {
    for (size_t depth = 0; depth < depths.size(); ++depth) {
      lanes.push_back(
          {key.process, key.kind, label_of(key), depth, std::move(depths[depth].events)});
    }
  }
  return lanes;
}

}  // namespace gpurun

// What the tracer writes: records of one size, in the node's byte order. The timeline keeps those
// that are events in the same form, all the way to the gateway's disk.
#pragma once

#include <array>
#include <climits>
#include <cstddef>
#include <cstdint>

namespace gpurun {

/// The pipe that all of a job's processes write to.
constexpr const char* k_trace_variable = "GPURUN_TRACE";
/// The CUPTI libraries to try, one a line.
constexpr const char* k_cupti_variable = "GPURUN_CUPTI";

/// A process has this many names at a time, and reuses their places.
constexpr uint32_t k_name_places = 4096;

enum class RecordKind : uint8_t {
  // Events, numbered as Activity is.
  kernel,
  copy,
  memset,
  api,
  range,        ///< The runner makes one of each pair of the next two.
  range_start,  ///< `correlation` pairs it with its end.
  range_end,
  name,  ///< `bytes` of text follow, which go at offset `start` in the name at place `name`.
  started,
  dropped,     ///< CUPTI had no room for `bytes` records.
  unfinished,  ///< The process ended before this event did.
  failed,      ///< The process is not traced, and its `name` says why.
  exited,
};

/// As CUPTI numbers them.
enum class MemoryKind : uint8_t {
  unknown,
  pageable,
  pinned,
  device,
  array,
  managed,
  device_static,
  managed_static,
};

struct TraceRecord {
  /// Nanoseconds on the node's clock.
  uint64_t start = 0;
  uint64_t duration = 0;
  uint64_t bytes = 0;
  uint32_t process = 0;
  /// The stream, or the thread.
  uint32_t lane = 0;
  /// Shared by an API call and the work that it queued.
  uint32_t correlation = 0;
  /// From the tracer, a place; in the timeline, an index into the totals.
  uint32_t name = 0;
  uint32_t grid_x = 0;
  uint16_t grid_y = 0;
  uint16_t grid_z = 0;
  std::array<uint16_t, 3> block{};
  uint16_t registers = 0;
  uint32_t static_shared = 0;
  uint32_t dynamic_shared = 0;
  RecordKind kind{};
  MemoryKind source{};
  MemoryKind target{};
  uint8_t unused = 0;
  uint32_t device = 0;
};
static_assert(sizeof(TraceRecord) == 72, "recorded traces rely on this layout");

/// A write of no more than this is never mixed with another process's.
constexpr size_t k_atomic_write = PIPE_BUF;

}  // namespace gpurun

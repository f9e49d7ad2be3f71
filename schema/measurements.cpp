#include "schema/measurements.hpp"

#include <zstd.h>

namespace gpurun {
namespace {

constexpr int k_timeline_compression = 1;

}  // namespace

std::string pack_events(std::vector<TraceRecord> events) {
  // As differences, these repeat like all else in a loop of launches.
  for (size_t index = events.size(); index-- > 1;) {
    events[index].start -= events[index - 1].start;
    events[index].correlation -= events[index - 1].correlation;
  }
  const std::string_view plain = bytes_of(events);
  std::string piece(ZSTD_compressBound(plain.size()), '\0');
  const size_t size =
      ZSTD_compress(piece.data(), piece.size(), plain.data(), plain.size(), k_timeline_compression);
  if (ZSTD_isError(size) != 0) {
    fail(Problem::system, "cannot compress the timeline: {}", ZSTD_getErrorName(size));
  }
  piece.resize(size);
  return piece;
}

std::vector<TraceRecord> unpack_events(std::string_view pieces, size_t most) {
  std::vector<TraceRecord> events;
  events.reserve(most + k_events_in_piece);
  std::vector<TraceRecord> piece(k_events_in_piece);
  while (events.size() < most && !pieces.empty()) {
    const size_t packed = ZSTD_findFrameCompressedSize(pieces.data(), pieces.size());
    const size_t size =
        ZSTD_isError(packed) != 0
            ? packed
            : ZSTD_decompress(piece.data(), bytes_of(piece).size(), pieces.data(), packed);
    if (ZSTD_isError(size) != 0) {
      break;
    }
    for (size_t index = 0; index < size / sizeof(TraceRecord); ++index) {
      TraceRecord event = piece[index];
      if (index > 0) {
        event.start += events.back().start;
        event.correlation += events.back().correlation;
      }
      events.push_back(event);
    }
    pieces.remove_prefix(packed);
  }
  return events;
}

std::string_view program_of(ProfileTool tool) {
  return tool == ProfileTool::sanitizer ? "compute-sanitizer" : name_of(tool);
}

}  // namespace gpurun

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstdlib>
#include <cstring>

#include "schema/journal.hpp"
#include "tests/fuzz/target.hpp"

namespace gpurun {
namespace {

/// No mutation would get past the checksum.
std::string with_first_checksum_mended(std::string_view input) {
  std::string bytes(input);
  if (const size_t size = claimed_frame_size(bytes); size <= bytes.size()) {
    const uint64_t checksum = XXH3_64bits(&bytes[sizeof checksum], size - sizeof checksum);
    std::memcpy(bytes.data(), &checksum, sizeof checksum);
  }
  return bytes;
}

/// What has been read once must come back the same through a frame of our own.
template <class Message>
void read_if_kind(const Frame& frame) {
  if (frame.kind == Message::k_kind) {
    const auto message = frame.as<Message>();
    const std::string again = make_frame(message, frame.body);
    const Frame parsed = parse_frame(again).value();
    if (to_json(parsed.as<Message>()) != to_json(message) || parsed.body != frame.body) {
      std::abort();
    }
  }
}

}  // namespace

void fuzz(std::string_view input) {
  const std::string bytes = with_first_checksum_mended(input);
  const size_t taken = for_each_frame(bytes, [](const Frame& frame) {
    read_if_kind<Input>(frame);
    read_if_kind<JobEnded>(frame);
    read_if_kind<NodeLearnt>(frame);
  });
  if (taken > bytes.size()) {
    std::abort();
  }
}

}  // namespace gpurun

// Frames: the unit of the link, the journals and the direct connection.
//
//   bytes  0-7   XXH3 of all that follows      (little-endian, like the other numbers)
//          8-11  length of the message
//         12-15  length of the body
//         16-19  call number, which pairs a reply with its request; else 0
//         20-23  kind
//   then the message as JSON (as one zstd frame if it is long), then the body as raw bytes.
#pragma once

#include "schema/json.hpp"

namespace gpurun {

/// Journals outlive the programs that wrote them, so a number is never reused.
enum class FrameKind : uint32_t {
  none = 0,
  // Link (link.hpp)
  reply = 1,
  failure = 2,
  ping = 3,
  hello = 4,
  execute = 5,
  open_allocation = 6,
  trim_cache = 7,
  submit_allocation = 8,
  post_orders = 9,
  records = 10,
  trim_journal = 11,
  claim_allocation = 12,
  close_allocation = 13,
  remove_files = 14,
  list_results = 18,
  read_result = 19,
  // Tunnels (tunnel.hpp)
  open_tunnel = 20,
  tunnel_data = 21,
  tunnel_credit = 22,
  tunnel_end = 23,
  // Blobs, to a relay or a runner (transfer.hpp)
  find_blobs = 15,
  blob_piece = 16,
  blob_batch = 17,
  // Orders to a runner (journal.hpp)
  dial = 100,
  start_job = 101,
  input = 102,
  interrupt_job = 103,
  stop_job = 104,
  resize_terminal = 105,
  hold_terms = 106,
  dial_tunnel = 107,
  // Records from a runner (journal.hpp)
  runner_started = 200,
  job_started = 201,
  output = 202,
  input_taken = 203,
  job_ended = 204,
  node_learnt = 206,
  runner_ended = 205,
  hold_used = 207,
  // Measurements, among those records (measurements.hpp)
  trace_totals = 210,
  timeline_piece = 211,
  gpu_samples = 212,
  job_note = 213,
};

constexpr size_t k_frame_header_size = 24;
constexpr size_t k_max_frame_size = 32 * k_mib;
/// How much of a stream or file goes in one frame: other jobs' frames wait at most this long.
constexpr size_t k_chunk_size = 256 * k_kib;

/// A journal is kept in files of this size, and trimmed by whole ones.
constexpr uint64_t k_segment_size = 8 * k_mib;

/// Views into the buffer that it was parsed from.
struct Frame {
  FrameKind kind{};
  uint32_t call = 0;
  std::string_view message;
  std::string_view body;

  size_t size() const { return k_frame_header_size + message.size() + body.size(); }

  std::string json() const;

  template <class Message>
  Message as() const {
    return from_json<Message>(json());
  }
};

std::string encode_frame(Frame frame);

template <class Message>
std::string make_frame(const Message& message, std::string_view body = {}, uint32_t call = 0) {
  return encode_frame({Message::k_kind, call, to_json(message), body});
}

/// The size that the frame at the front claims to have, or that of a header while it is short.
size_t claimed_frame_size(std::string_view bytes);

/// The frame at the front; nothing if it is incomplete or damaged.
std::optional<Frame> parse_frame(std::string_view bytes);

/// Calls `visit` for each sound frame at the front, and returns the bytes that they take.
size_t for_each_frame(std::string_view bytes, const std::function<void(const Frame&)>& visit);

}  // namespace gpurun

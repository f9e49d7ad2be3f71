#include "schema/frame.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>
#include <zstd.h>

#include <bit>
#include <cstring>

namespace gpurun {
namespace {

struct Header {
  uint64_t checksum;
  uint32_t message_size;
  uint32_t body_size;
  uint32_t call;
  FrameKind kind;
};
static_assert(sizeof(Header) == k_frame_header_size && std::endian::native == std::endian::little);

Header header_of(std::string_view bytes) {
  Header header{};
  std::memcpy(&header, bytes.begin(), sizeof header);
  return header;
}

uint64_t checksum_of(std::string_view frame) {
  frame.remove_prefix(sizeof(Header::checksum));
  return XXH3_64bits(frame.data(), frame.size());
}

/// A list of thousands of files shrinks to a quarter.
constexpr size_t k_compress_above = 16 * k_kib;
constexpr std::string_view k_zstd_magic = "\x28\xb5\x2f\xfd";

std::string compressed(std::string_view text) {
  std::string bytes(ZSTD_compressBound(text.size()), '\0');
  bytes.resize(ZSTD_compress(bytes.data(), bytes.size(), text.data(), text.size(), 1));
  return bytes;
}

}  // namespace

std::string Frame::json() const {
  if (!message.starts_with(k_zstd_magic)) {
    return std::string(message);
  }
  std::string text(std::min<uint64_t>(ZSTD_getFrameContentSize(message.data(), message.size()),
                                      k_max_frame_size),
                   '\0');
  if (ZSTD_decompress(text.data(), text.size(), message.data(), message.size()) != text.size()) {
    fail(Problem::invalid, "a frame's message is damaged, or over the limit of {}",
         format_size(k_max_frame_size));
  }
  return text;
}

std::string encode_frame(Frame frame) {
  if (frame.size() > k_max_frame_size) {
    fail(Problem::too_large, "a message of {} is over the limit of {}", format_size(frame.size()),
         format_size(k_max_frame_size));
  }
  std::string packed;
  if (frame.message.size() > k_compress_above) {
    packed = compressed(frame.message);
    frame.message = packed;
  }
  const Header header{0, static_cast<uint32_t>(frame.message.size()),
                      static_cast<uint32_t>(frame.body.size()), frame.call, frame.kind};
  std::string bytes;
  bytes.reserve(frame.size());
  bytes.append(reinterpret_cast<const char*>(&header), sizeof header);
  bytes.append(frame.message).append(frame.body);
  const uint64_t checksum = checksum_of(bytes);
  std::memcpy(bytes.data(), &checksum, sizeof checksum);
  return bytes;
}

size_t claimed_frame_size(std::string_view bytes) {
  if (bytes.size() < k_frame_header_size) {
    return k_frame_header_size;
  }
  const Header header = header_of(bytes);
  return k_frame_header_size + header.message_size + header.body_size;
}

std::optional<Frame> parse_frame(std::string_view bytes) {
  const size_t size = claimed_frame_size(bytes);
  if (bytes.size() < size) {
    return std::nullopt;
  }
  const Header header = header_of(bytes);
  if (header.checksum != checksum_of(bytes.substr(0, size))) {
    return std::nullopt;
  }
  bytes.remove_prefix(k_frame_header_size);
  return Frame{header.kind, header.call, bytes.substr(0, header.message_size),
               bytes.substr(header.message_size, header.body_size)};
}

size_t for_each_frame(std::string_view bytes, const std::function<void(const Frame&)>& visit) {
  size_t taken = 0;
  while (const auto frame = parse_frame(bytes.substr(taken))) {
    visit(*frame);
    taken += frame->size();
  }
  return taken;
}

}  // namespace gpurun

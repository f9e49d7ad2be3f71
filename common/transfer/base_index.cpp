#include "common/transfer/base_index.hpp"

#include <algorithm>
#include <array>

#include "common/fd.hpp"

namespace gpurun {
namespace {

constexpr uint64_t k_max_whole_base = k_max_stretch;
constexpr uint64_t k_usual_anchor_count = uint64_t{128} * 1024;
constexpr uint64_t k_min_spacing = 512;
/// So many anchors in a row must have moved alike to be believed.
constexpr int k_convincing_run = 4;
/// Parts that have moved within this distance of each other share a range.
constexpr int64_t k_slack = k_mib;
/// Added to both ends of a range, for small moves that no anchor shows.
constexpr int64_t k_margin = 128 * k_kib;
/// Bounds the number of pieces when a file is thoroughly shuffled.
constexpr size_t k_min_length = 32 * k_kib;
static_assert(k_max_stretch + 2 * (k_slack + k_margin) <= k_max_base_range);

/// A random number for each byte value, from SplitMix64.
constexpr auto k_gear = [] {
  std::array<uint64_t, 256> table{};
  uint64_t state = 0;
  for (uint64_t& entry : table) {
    state += 0x9e3779b97f4a7c15;
    entry = (state ^ (state >> 30U)) * 0xbf58476d1ce4e5b9;
    entry = (entry ^ (entry >> 27U)) * 0x94d049bb133111eb;
    entry ^= entry >> 31U;
  }
  return table;
}();

/// Calls `visit(hash, position)` for each anchor while it returns true. The hash is a gear hash,
/// which depends on the last 64 bytes only.
template <class Visit>
void each_anchor(std::string_view bytes, uint64_t threshold, const Visit& visit) {
  uint64_t hash = 0;
  uint64_t previous = 0;
  size_t position = 0;
  for (const char byte : bytes) {
    hash = (hash << 1U) + k_gear[static_cast<unsigned char>(byte)];
    ++position;
    // A repeating pattern would otherwise give the same anchor at each repetition.
    if (hash < threshold && hash != previous) [[unlikely]] {
      previous = hash;
      if (!visit(hash, position)) {
        return;
      }
    }
  }
}

/// Consecutive anchors that have moved alike.
struct Run {
  size_t start = 0;
  int64_t shift = 0;
  int count = 0;

  /// True if, with this anchor, the run is long enough to be believed.
  bool add(size_t position, int64_t anchor_shift) {
    if (count == 0 || std::abs(anchor_shift - shift) > k_margin) {
      *this = {.start = position};
    }
    shift = anchor_shift;
    return ++count >= k_convincing_run;
  }
};

}  // namespace

BaseIndex::BaseIndex(int file, Blob base)
    : m_base(std::move(base)),
      m_threshold(UINT64_MAX / std::max(k_min_spacing, m_base.size / k_usual_anchor_count)) {
  if (m_base.size <= k_max_whole_base) {
    return;
  }
  for (uint64_t offset = 0; offset < m_base.size; offset += k_chunk_size) {
    // Each chunk gets twice its share of the index at most, whatever it holds.
    const size_t limit = m_anchors.size() + 1 + (2 * k_chunk_size / (UINT64_MAX / m_threshold));
    each_anchor(read_at(file, offset, k_chunk_size), m_threshold, [&](uint64_t hash, size_t at) {
      m_anchors.push_back({hash, static_cast<int64_t>(offset + at)});
      return m_anchors.size() < limit;
    });
  }
  std::ranges::sort(m_anchors, {}, &Anchor::hash);
}

std::optional<int64_t> BaseIndex::offset_of(uint64_t hash) const {
  const auto found = std::ranges::equal_range(m_anchors, hash, {}, &Anchor::hash);
  // Bytes that occur twice in the base do not say where a stretch came from.
  return found.size() == 1 ? std::optional(found.front().offset) : std::nullopt;
}

BaseIndex::Match BaseIndex::match(std::string_view stretch, uint64_t offset) {
  if (m_base.size <= k_max_whole_base) {
    return {stretch.size(), {m_base, 0, m_base.size}, offset < m_base.size};
  }
  Match match{.length = stretch.size()};
  int64_t least = m_shift;
  int64_t most = m_shift;
  Run run;
  each_anchor(stretch, m_threshold, [&](uint64_t hash, size_t position) {
    const auto found = offset_of(hash);
    if (!found || !run.add(position, *found - static_cast<int64_t>(offset + position))) {
      return true;
    }
    if (std::max(most, run.shift) - std::min(least, run.shift) > 2 * k_slack) {
      if (run.start >= k_min_length) {
        match.length = run.start;
        m_shift = run.shift;
        return false;
      }
      least = most = run.shift;
    }
    least = std::min(least, run.shift);
    most = std::max(most, run.shift);
    m_shift = run.shift;
    match.anchored = true;
    return true;
  });
  const auto within_base = [&](int64_t place) -> uint64_t {
    return std::clamp<int64_t>(place, 0, static_cast<int64_t>(m_base.size));
  };
  const uint64_t begin = within_base(static_cast<int64_t>(offset) + least - k_margin);
  const uint64_t end = within_base(static_cast<int64_t>(offset + match.length) + most + k_margin);
  match.range = {m_base, begin, end - begin};
  return match;
}

}  // namespace gpurun

#include "common/transfer/difference.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "common/transfer/compression.hpp"

namespace gpurun {
namespace {

/// The base is looked up by the word at every `k_stride` bytes.
constexpr int64_t k_stride = 8;
constexpr int64_t k_word = sizeof(uint64_t);
/// The stretch is judged block by block. One with this many equal bytes keeps its alignment.
constexpr int64_t k_block = 32;
constexpr int64_t k_good_block = 24;
/// Another alignment must have this many more equal bytes within the next `k_outlook`.
constexpr int64_t k_outlook = 256;
constexpr int64_t k_min_gain = 16;
/// In new data, the blocks that are looked up thin out to one in this many.
constexpr int64_t k_max_skip = 16;

constexpr size_t k_max_matches = 16384;

/// In the table: relative to the match before it, so that the numbers are small.
struct Entry {
  uint32_t gap = 0;
  uint32_t length = 0;
  int32_t shift_change = 0;
};
static_assert(std::endian::native == std::endian::little);
static_assert(k_max_matches * sizeof(Entry) < k_max_body, "a body must get past the table");

/// Bytes `begin` to `end` of the stretch are like those `shift` further on in the base.
struct Match {
  int64_t begin = 0;
  int64_t end = 0;
  int64_t shift = 0;
};

uint64_t word_at(std::string_view bytes, int64_t place) {
  uint64_t word = 0;
  std::memcpy(&word, &bytes[place], sizeof word);
  return word;
}

class Matcher {
 public:
  Matcher(std::string_view stretch, std::string_view base)
      : m_stretch(stretch),
        m_base(base),
        m_slot_bits(std::bit_width((base.size() / k_stride / 2) | 1U)),
        m_places(size_t{1} << m_slot_bits) {
    for (int64_t place = 0; place + k_word <= std::ssize(base); place += k_stride) {
      m_places[slot_of(word_at(base, place))] = static_cast<uint32_t>(place);
    }
  }

  /// In order, and apart.
  std::vector<Match> matches() const {
    std::vector<Match> found;
    Match current;
    int64_t misses = 0;
    for (int64_t place = 0; place + k_block + k_word <= std::ssize(m_stretch); place += k_block) {
      if (likeness(place, k_block, current.shift) >= k_good_block) {
        misses = 0;
        continue;
      }
      const int64_t shift = best_shift(place, current.shift);
      if (shift == current.shift) {
        place += std::min(++misses / k_max_skip, k_max_skip) * k_block;
        continue;
      }
      if (found.size() + 1 == k_max_matches) {
        break;
      }
      const int64_t border = hand_over(current, place + k_block, shift);
      if (current.end > current.begin) {
        found.push_back(current);
      }
      current = {border, border, shift};
      misses = 0;
    }
    current.end = reach(current.begin, std::ssize(m_stretch), current.shift);
    if (current.end > current.begin) {
      found.push_back(current);
    }
    return found;
  }

 private:
  size_t slot_of(uint64_t word) const { return (word * 0x9e3779b97f4a7c15) >> (64 - m_slot_bits); }

  bool same(int64_t place, int64_t shift) const {
    return static_cast<size_t>(place + shift) < m_base.size() &&
           m_stretch[place] == m_base[place + shift];
  }

  /// How many of `count` bytes are equal.
  int64_t likeness(int64_t place, int64_t count, int64_t shift) const {
    const int64_t begin = std::max(place, -shift);
    const int64_t end =
        std::min({place + count, std::ssize(m_stretch), std::ssize(m_base) - shift});
    if (begin >= end) {
      return 0;
    }
    const char* const ours = &m_stretch[begin];
    const char* const theirs = &m_base[begin + shift];
    // Blocks are short, and a narrow counter lets the compiler compare many bytes at once.
    uint16_t equal = 0;
    for (int64_t index = 0; index < end - begin; ++index) {
      equal = static_cast<uint16_t>(equal + (ours[index] == theirs[index] ? 1 : 0));
    }
    return equal;
  }

  int64_t best_shift(int64_t block, int64_t current) const {
    int64_t best = current;
    int64_t to_beat = std::max(likeness(block, k_outlook, current), k_outlook / 8) + k_min_gain;
    for (int64_t place = block; place < block + k_block && to_beat < k_outlook; ++place) {
      const uint64_t word = word_at(m_stretch, place);
      const int64_t shift = m_places[slot_of(word)] - place;
      if (shift == best || shift == current || word_at(m_base, place + shift) != word) {
        continue;
      }
      if (const int64_t score = likeness(block, k_outlook, shift); score > to_beat) {
        best = shift;
        to_beat = score;
      }
    }
    return best;
  }

  /// Where, up to `limit`, a match from `begin` has the most equal bytes over unequal ones.
  int64_t reach(int64_t begin, int64_t limit, int64_t shift) const {
    int64_t end = begin;
    int64_t lead = 0;
    for (int64_t place = begin; place < limit; place += k_block) {
      const int64_t count = std::min(k_block, limit - place);
      lead += (2 * likeness(place, count, shift)) - count;
      if (lead > 0) {
        end = place + count;
        lead = 0;
      }
    }
    while (end < limit && same(end, shift)) {
      ++end;
    }
    return std::min(end, std::ssize(m_base) - shift);
  }

  /// Ends `old` by `limit`, and returns where a match with `shift` does best to begin.
  int64_t hand_over(Match& old, int64_t limit, int64_t shift) const {
    old.end = reach(old.begin, limit, old.shift);
    int64_t border = limit;
    int64_t lead = 0;
    for (int64_t place = limit - 1; place >= std::max(old.begin, -shift) && lead > -k_outlook / 4;
         --place) {
      const bool taken = place < old.end;
      lead += (same(place, shift) ? 2 : 0) - (taken ? (same(place, old.shift) ? 2 : 0) : 1);
      // Where both fit alike there is nothing to gain by going on.
      if (lead > 0) {
        border = place;
        lead = 0;
      } else if (taken && border - place > k_outlook) {
        break;
      }
    }
    old.end = std::min(old.end, border);
    return border;
  }

  std::string_view m_stretch;
  std::string_view m_base;
  uint64_t m_slot_bits;
  std::vector<uint32_t> m_places;
};

/// Bytewise, modulo 256.
template <int Sign>
void add_bytes(char* bytes, std::string_view base) {
  for (const char byte : base) {
    *bytes = static_cast<char>(*bytes + (Sign * byte));
    ++bytes;
  }
}

}  // namespace

Difference subtract(std::string_view stretch, std::string_view base) {
  const auto matches =
      base.size() < k_word ? std::vector<Match>() : Matcher(stretch, base).matches();
  Difference difference{.table_size = static_cast<uint32_t>(matches.size() * sizeof(Entry))};
  std::string& bytes = difference.bytes;
  bytes.reserve(difference.table_size + stretch.size());
  Match last;
  for (const Match& match : matches) {
    const Entry entry{static_cast<uint32_t>(match.begin - last.end),
                      static_cast<uint32_t>(match.end - match.begin),
                      static_cast<int32_t>(match.shift - last.shift)};
    bytes.append(reinterpret_cast<const char*>(&entry), sizeof entry);
    last = match;
  }
  bytes += stretch;
  for (const auto& [begin, end, shift] : matches) {
    add_bytes<-1>(&bytes[difference.table_size + begin], base.substr(begin + shift, end - begin));
  }
  return difference;
}

std::optional<std::string> add_back(Difference difference, std::string_view base) {
  auto& [bytes, table_size] = difference;
  if (table_size > bytes.size() || table_size % sizeof(Entry) != 0) {
    return std::nullopt;
  }
  const int64_t size = std::ssize(bytes) - table_size;
  Match match;
  for (size_t place = 0; place < table_size; place += sizeof(Entry)) {
    Entry entry;
    std::memcpy(&entry, &bytes[place], sizeof entry);
    match.begin = match.end + entry.gap;
    match.end = std::min(size, match.begin + entry.length);
    match.shift += entry.shift_change;
    if (match.begin >= size) {
      break;
    }
    if (match.begin + match.shift < 0 || match.end + match.shift > std::ssize(base)) {
      return std::nullopt;
    }
    add_bytes<1>(&bytes[table_size + match.begin],
                 base.substr(match.begin + match.shift, match.end - match.begin));
  }
  return std::move(bytes.erase(0, table_size));
}

uint32_t base_checksum(std::string_view base) {
  return static_cast<uint32_t>(XXH3_64bits(base.data(), base.size()));
}

}  // namespace gpurun

#include "common/binary/loader_cache.hpp"

#include <array>
#include <climits>

#include "common/binary/bytes.hpp"

namespace gpurun {
namespace {

constexpr std::string_view k_old_magic = "ld.so-1.7.0";
constexpr std::string_view k_cache_magic = "glibc-ld.so.cache1.1";
constexpr size_t k_max_paths = 64;

struct OldHeader {
  std::array<char, 12> magic;
  uint32_t count;
};
constexpr uint64_t k_old_entry_size = 12;

struct Header {
  std::array<char, 20> magic;
  uint32_t count;
  std::array<uint32_t, 6> unused;
};

struct Entry {
  uint32_t flags;
  uint32_t soname;
  uint32_t path;
  uint32_t kernel_version;
  uint64_t cpu_features;
};

/// Before glibc 2.32, a table for libc5 comes first.
std::string_view without_old_table(std::string_view cache) {
  if (!cache.starts_with(k_old_magic) || cache.size() < sizeof(OldHeader)) {
    return cache;
  }
  const uint64_t end = sizeof(OldHeader) + value_at<OldHeader>(cache, 0).count * k_old_entry_size;
  const uint64_t start = (end + alignof(Entry) - 1) / alignof(Entry) * alignof(Entry);
  return cache.substr(std::min(start, cache.size()));
}

}  // namespace

std::vector<Path> look_up_in_loader_cache(std::string_view cache, std::string_view soname) {
  cache = without_old_table(cache);
  if (!cache.starts_with(k_cache_magic) || cache.size() < sizeof(Header)) {
    return {};
  }
  const size_t count = value_at<Header>(cache, 0).count;
  if (count > (cache.size() - sizeof(Header)) / sizeof(Entry)) {
    return {};
  }
  const std::string terminated = std::string(soname) + '\0';
  std::vector<Path> paths;
  for (size_t index = 0; index < count && paths.size() < k_max_paths; ++index) {
    const auto entry = value_at<Entry>(cache, sizeof(Header) + index * sizeof(Entry));
    // A build for certain CPUs only must not travel, and has a plain one beside it.
    if (entry.cpu_features == 0 && entry.soname < cache.size() && entry.path < cache.size() &&
        cache.substr(entry.soname).starts_with(terminated)) {
      const std::string_view path = cache.substr(entry.path, PATH_MAX);
      paths.emplace_back(path.substr(0, path.find('\0')));
    }
  }
  return paths;
}

}  // namespace gpurun

// Durations, sizes and times as people write them.
#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

namespace gpurun {

using namespace std::chrono_literals;

using Duration = std::chrono::seconds;
/// Wall-clock time, for display only: every timeout uses the monotonic clock.
using Timestamp = std::chrono::sys_time<std::chrono::milliseconds>;

constexpr uint64_t k_kib = 1024;
constexpr uint64_t k_mib = 1024 * k_kib;
constexpr uint64_t k_gib = 1024 * k_mib;

struct ByteSize {
  uint64_t bytes = 0;
  auto operator<=>(const ByteSize&) const = default;
};

/// `90s`, `1.5h`, `1h30m`, `2d`, `1:30:00` or `2-00:00:00`. A bare number is refused: Slurm would
/// read it as minutes and Grid Engine as seconds.
Duration parse_duration(std::string_view text);
/// `512M`, `16G`, `1.5GiB`; units are powers of 1024, as in both schedulers.
ByteSize parse_size(std::string_view text);

/// Exact, and accepted by parse_duration: `1h30m`.
std::string format_duration(Duration duration);
/// Rounded for reading: `1.5 MiB`.
std::string format_size(uint64_t bytes);

Timestamp wall_clock();
/// RFC 3339 in UTC, with milliseconds.
std::string format_timestamp(Timestamp time);
Timestamp parse_timestamp(const std::string& text);

}  // namespace gpurun

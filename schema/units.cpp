#include "schema/units.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <ctime>
#include <optional>

#include "schema/error.hpp"

namespace gpurun {
namespace {

constexpr std::array<std::pair<char, int64_t>, 4> k_time_units{
    {{'d', 86400}, {'h', 3600}, {'m', 60}, {'s', 1}}};
constexpr double k_max_seconds = 366.0 * 86400;
constexpr double k_max_bytes = 1e15;

/// Removes a non-negative decimal number from the front of `text`.
std::optional<double> take_number(std::string_view& text) {
  double value = 0;
  const auto [end, error] =
      std::from_chars(text.begin(), text.end(), value, std::chars_format::fixed);
  if (error != std::errc() || !std::isfinite(value) || value < 0) {
    return std::nullopt;
  }
  text.remove_prefix(end - text.begin());
  return value;
}

std::optional<double> seconds_on_clock(std::string_view text) {
  const Strings fields = split(replace_all(std::string(text), "-", ":"), ':');
  if (fields.size() != (contains(text, "-") ? 4 : 3)) {
    return std::nullopt;
  }
  double total = 0;
  for (size_t index = 0; index < fields.size(); ++index) {
    const auto count = parse_integer(fields[index]);
    if (!count) {
      return std::nullopt;
    }
    const auto unit = k_time_units.at(k_time_units.size() - fields.size() + index).second;
    total += static_cast<double>(*count) * static_cast<double>(unit);
  }
  return total;
}

std::optional<double> seconds_with_units(std::string_view text) {
  double total = 0;
  for (const auto& [letter, unit] : k_time_units) {
    std::string_view rest = text;
    if (const auto count = take_number(rest); count && rest.starts_with(letter)) {
      total += *count * static_cast<double>(unit);
      text = rest.substr(1);
    }
  }
  return text.empty() ? std::optional(total) : std::nullopt;
}

}  // namespace

Duration parse_duration(std::string_view text) {
  const std::string plain = replace_all(lowercase(trim(text)), " ", "");
  const auto seconds = contains(plain, ":") ? seconds_on_clock(plain)
                                            : seconds_with_units(replace_all(plain, "min", "m"));
  if (!seconds || plain.empty()) {
    fail(Problem::invalid, "'{}' is not a duration; give a unit, as in 90s, 30m, 2h or 1:30:00",
         text);
  }
  if (*seconds <= 0 || *seconds > k_max_seconds) {
    fail(Problem::invalid, "'{}' is out of range; give a duration from 1s to 366d", text);
  }
  return Duration(static_cast<int64_t>(std::ceil(*seconds)));
}

ByteSize parse_size(std::string_view text) {
  const std::string plain = lowercase(trim(text));
  std::string_view unit = plain;
  const auto count = take_number(unit);
  unit = trim(unit);
  const size_t power = unit.empty() ? std::string::npos : std::string_view("kmgt").find(unit[0]);
  if (!count || power == std::string::npos ||
      (unit.size() > 1 && unit.substr(1) != "b" && unit.substr(1) != "ib")) {
    fail(Problem::invalid, "'{}' is not a size; give a unit, as in 512M or 16G", text);
  }
  const double bytes = *count * std::pow(1024.0, static_cast<double>(power + 1));
  if (bytes < 1 || bytes > k_max_bytes) {
    fail(Problem::invalid, "'{}' is out of range; give a size from 1K to 900T", text);
  }
  return {static_cast<uint64_t>(bytes)};
}

std::string format_duration(Duration duration) {
  std::string text;
  int64_t left = duration.count();
  for (const auto& [letter, unit] : k_time_units) {
    if (left >= unit) {
      text += formatted("{}{}", left / unit, letter);
      left %= unit;
    }
  }
  return text.empty() ? "0s" : text;
}

std::string format_size(uint64_t bytes) {
  if (bytes < k_kib) {
    return formatted("{} B", bytes);
  }
  constexpr std::string_view k_prefixes = "KMGT";
  double value = static_cast<double>(bytes) / 1024;
  size_t prefix = 0;
  for (; value >= 1024 && prefix + 1 < k_prefixes.size(); ++prefix) {
    value /= 1024;
  }
  return formatted("{:.1f} {}iB", value, k_prefixes[prefix]);
}

Timestamp wall_clock() {
  return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
}

std::string format_timestamp(Timestamp time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(time - day);
  return formatted("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", static_cast<int>(date.year()),
                   static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                   clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
                   clock.subseconds().count());
}

Timestamp parse_timestamp(const std::string& text) {
  std::tm fields{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S.", &fields);
  const auto millis = parse_integer(std::string_view(rest != nullptr ? rest : "").substr(0, 3));
  if (!millis) {
    fail(Problem::invalid, "'{}' is not a time such as 2027-01-02T07:30:00.000Z", text);
  }
  return Timestamp(Duration(timegm(&fields)) + std::chrono::milliseconds(*millis));
}

}  // namespace gpurun

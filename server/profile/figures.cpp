#include "server/profile/figures.hpp"

namespace gpurun {
namespace {

constexpr size_t k_figure_width = 8;

/// In the first of the units where it is below `step`, with as many decimals as fit.
std::string with_unit(double value, double step, const std::vector<std::string_view>& units) {
  size_t unit = 0;
  // Less a little, for what would be rounded up to the step.
  while (value >= step - 0.005 && unit + 1 < units.size()) {
    value /= step;
    ++unit;
  }
  const size_t room = k_figure_width - units[unit].size();
  std::string digits;
  for (size_t decimals = unit == 0 ? 0 : room - 2;; --decimals) {
    digits = formatted("{:.{}f}", value, decimals);
    if (digits.size() <= room || decimals == 0) {
      return digits.append(units[unit]);
    }
  }
}

}  // namespace

std::string format_time(uint64_t nanoseconds) {
  static const std::vector<std::string_view> units = {"ns", "us", "ms", "s"};
  return with_unit(static_cast<double>(nanoseconds), 1000, units);
}

std::string format_bytes(double bytes) {
  static const std::vector<std::string_view> units = {"B", "KB", "MB", "GB", "TB"};
  return with_unit(bytes, 1024, units);
}

std::string format_share(int64_t millionths, bool sign) {
  const double percent = static_cast<double>(millionths) / 1e4;
  return sign ? formatted("{:+.2f}%", percent) : formatted("{:.2f}%", percent);
}

std::string csv_text(const std::string& text) {
  const bool is_formula = text.find_first_of("=+-@") == text.find_first_not_of(' ');
  return formatted("\"{}{}\"", is_formula && !text.empty() ? "'" : "",
                   replace_all(text, "\"", "\"\""));
}

}  // namespace gpurun

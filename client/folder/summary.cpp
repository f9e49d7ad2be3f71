#include "client/folder/summary.hpp"

#include <algorithm>

namespace gpurun {
namespace {

constexpr size_t k_names_in_summary = 3;

std::string list_left_out(const Selection& selection, size_t most, bool with_reasons) {
  Strings items;
  for (const auto& [path, reason] : selection.left_out) {
    if (items.size() < most) {
      items.push_back(with_reasons ? formatted("{} ({})", path, reason) : path);
    }
  }
  const size_t more = selection.left_out_count - items.size();
  std::string text = join(items, ", ") + (more > 0 ? formatted(" and {} more", more) : "");
  std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' '; }, '?');
  return text;
}

}  // namespace

std::string summarise(const Selection& selection, const std::optional<std::string>& why_not) {
  uint64_t bytes = 0;
  for (const auto& file : selection.files) {
    bytes += file.stamp.size;
  }
  const size_t count = selection.files.size();
  const std::string amount =
      formatted("{} file{}, {}", count, count == 1 ? "" : "s", format_size(bytes));
  std::string line =
      why_not ? formatted("sending only what is named ({}), not this folder ({})", amount, *why_not)
              : formatted("sending this folder ({})", amount);
  if (selection.left_out_count > 0) {
    line += "; left out: " + list_left_out(selection, k_names_in_summary, false);
  }
  return line;
}

std::string describe_left_out(const Selection& selection) {
  if (selection.left_out.empty()) {
    return "";
  }
  return formatted("not sent: {}; add what the program needs with --in PATH",
                   list_left_out(selection, selection.left_out.size(), true));
}

}  // namespace gpurun

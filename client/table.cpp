#include "client/table.hpp"

#include "schema/json.hpp"

namespace gpurun {
namespace {

size_t width_of(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](unsigned char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

std::string format_table(const std::vector<Strings>& rows) {
  std::vector<Strings> cells = rows;
  std::vector<size_t> widths;
  for (Strings& row : cells) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t column = 0; column < row.size(); ++column) {
      row[column] = printable(replace_all(row[column], "\n", " "));
      widths[column] = std::max(widths[column], width_of(row[column]));
    }
  }
  std::string text;
  for (const Strings& row : cells) {
    std::string line;
    for (size_t column = 0; column < row.size(); ++column) {
      line.append(row[column]).append(widths[column] - width_of(row[column]) + 2, ' ');
    }
    text.append(line, 0, line.find_last_not_of(' ') + 1).append("\n");
  }
  return text;
}

std::string format_facts(std::vector<Strings> rows) {
  std::erase_if(rows, [](const Strings& row) { return row.at(1).empty(); });
  return format_table(rows);
}

std::string local_time(Timestamp time) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm fields{};
  std::array<char, 32> text{};
  return {text.data(),
          std::strftime(text.data(), text.size(), "%F %T", localtime_r(&seconds, &fields))};
}

}  // namespace gpurun

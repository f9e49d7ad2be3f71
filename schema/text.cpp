#include "schema/text.hpp"

#include <boost/algorithm/hex.hpp>
#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <cctype>
#include <charconv>

namespace gpurun {

std::string_view trim(std::string_view text) {
  constexpr std::string_view k_blank = " \t\r\n";
  const size_t first = text.find_first_not_of(k_blank);
  if (first == std::string_view::npos) {
    return {};
  }
  return text.substr(first, text.find_last_not_of(k_blank) - first + 1);
}

std::string_view without_bom(std::string_view text) {
  constexpr std::string_view k_mark = "\xef\xbb\xbf";
  return text.substr(text.starts_with(k_mark) ? k_mark.size() : 0);
}

std::string lowercase(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return result;
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  boost::algorithm::replace_all(text, from, to);
  return text;
}

std::string join(const Strings& parts, std::string_view separator) {
  std::string result;
  for (size_t index = 0; index < parts.size(); ++index) {
    result.append(index == 0 ? "" : separator).append(parts[index]);
  }
  return result;
}

void append(Strings& list, const Strings& more) {
  list.insert(list.end(), more.begin(), more.end());
}

Strings split(std::string_view text, char separator) {
  Strings fields;
  for (size_t end = text.find(separator); end != std::string_view::npos;
       end = text.find(separator)) {
    fields.emplace_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  fields.emplace_back(text);
  return fields;
}

Strings words(std::string_view text, std::string_view separators) {
  Strings result;
  size_t start = text.find_first_not_of(separators);
  while (start != std::string_view::npos) {
    const size_t end = text.find_first_of(separators, start);
    result.emplace_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return result;
}

std::string last_lines(std::string_view text, size_t count) {
  Strings lines;
  for (const auto& line : words(text, "\r\n")) {
    if (const auto content = trim(line); !content.empty()) {
      lines.emplace_back(content);
    }
  }
  lines.erase(lines.begin(), lines.end() - std::min<ptrdiff_t>(std::ssize(lines), count));
  return join(lines, "; ");
}

std::optional<int64_t> parse_integer(std::string_view text) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) {
    return std::nullopt;
  }
  return value;
}

bool is_word(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [&](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           punctuation.find(letter) != std::string_view::npos;
  });
}

bool is_plain_path(std::string_view path) {
  return path.find('\0') == std::string_view::npos && !path.empty() &&
         std::ranges::none_of(split(path, '/'), [](const std::string& part) {
           return part.empty() || part == "." || part == "..";
         });
}

std::string shell_quote(std::string_view word) {
  if (is_word(word, "_-+=.,:/@%")) {
    return std::string(word);
  }
  return "'" + replace_all(std::string(word), "'", R"('\'')") + "'";
}

std::string shell_line(const Strings& command) {
  Strings quoted;
  std::ranges::transform(command, std::back_inserter(quoted), shell_quote);
  return join(quoted, " ");
}

std::string to_hex(std::string_view bytes) {
  std::string digits;
  boost::algorithm::hex_lower(bytes, std::back_inserter(digits));
  return digits;
}

}  // namespace gpurun

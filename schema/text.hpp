// Strings: formatting, splitting and quoting. Every string in gpurun is bytes, not always UTF-8.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace gpurun {

using Path = std::filesystem::path;
using Strings = std::vector<std::string>;

namespace detail {

template <class T>
using Printed = std::conditional_t<std::is_same_v<T, Path>, std::string, T>;

template <class T>
const Printed<T>* printed(const T* value) {
  if constexpr (std::is_same_v<T, Path>) {
    return &value->native();
  } else {
    return value;
  }
}

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

}  // namespace detail

template <class... Args>
using Pattern = fmt::format_string<const detail::Printed<Args>&...>;

/// fmt::format, compiled once: the static agent needs fmt header-only, which is slow to build.
template <class... Args>
std::string formatted(Pattern<Args...> pattern, const Args&... args) {
  return detail::format_arguments(pattern, fmt::make_format_args(*detail::printed(&args)...));
}

std::string_view trim(std::string_view text);
/// Without the byte order mark that Windows puts before UTF-8.
std::string_view without_bom(std::string_view text);
std::string lowercase(std::string_view text);
bool contains(std::string_view text, std::string_view part);
std::string replace_all(std::string text, std::string_view from, std::string_view to);
std::string join(const Strings& parts, std::string_view separator);

void append(Strings& list, const Strings& more);

/// Keeps empty fields.
Strings split(std::string_view text, char separator);
/// The non-empty runs between any of the separators.
Strings words(std::string_view text, std::string_view separators = " \t\r\n");
/// The last `count` non-empty lines, on one line: how other programs' complaints are quoted.
std::string last_lines(std::string_view text, size_t count);

/// The whole text as a decimal number, or nothing.
std::optional<int64_t> parse_integer(std::string_view text);
/// True if the text is not empty and has only ASCII letters, digits and the given punctuation.
bool is_word(std::string_view text, std::string_view punctuation);
/// Relative, and without empty parts, `.` or `..`.
bool is_plain_path(std::string_view path);

/// One word for sh, and for csh too unless it holds `!` or a newline.
std::string shell_quote(std::string_view word);
std::string shell_line(const Strings& command);

std::string to_hex(std::string_view bytes);

}  // namespace gpurun

// JSON, for the API, the frames and the database.
// A string that is not UTF-8 is written as {"base64": "..."}, so arguments and paths survive.
#pragma once

#include "schema/codec.hpp"
#include "schema/encoding.hpp"

namespace gpurun {

/// Requests are read strictly, to catch typing errors; all else may come from a newer gpurun.
enum class UnknownKeys { ignore, reject };
enum class JsonStyle { compact, indented };

std::string write_json(const std::function<void(Writer&)>& write, JsonStyle style);
void read_json(std::string_view text, UnknownKeys unknown,
               const std::function<void(const Reader&)>& read);

template <class T>
std::string to_json(const T& value, JsonStyle style = JsonStyle::compact) {
  return write_json([&](Writer& out) { encode(out, value); }, style);
}

template <class T>
T from_json(std::string_view text, UnknownKeys unknown = UnknownKeys::ignore) {
  T value{};
  read_json(text, unknown, [&](const Reader& in) { decode(in, value); });
  return value;
}

}  // namespace gpurun

// Bytes as text: UTF-8, and base64 for what is not.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gpurun {

bool is_utf8(std::string_view bytes);

std::optional<std::string> from_base64(const std::string& text);
std::string to_base64(std::string_view bytes);

/// For names and messages: invalid UTF-8 becomes U+FFFD, and control characters other than the
/// newline become spaces, so that they cannot steer a terminal.
std::string printable(std::string_view bytes);

}  // namespace gpurun

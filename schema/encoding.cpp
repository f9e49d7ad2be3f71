#include "schema/encoding.hpp"

#include <boost/locale/utf.hpp>
#include <openssl/evp.h>

#include <algorithm>

namespace gpurun {
namespace {

using Utf8 = boost::locale::utf::utf_traits<char>;

bool is_character(boost::locale::utf::code_point point) {
  return point != boost::locale::utf::illegal && point != boost::locale::utf::incomplete;
}

}  // namespace

bool is_utf8(std::string_view bytes) {
  for (const char* next = bytes.begin(); next != bytes.end();) {
    if (!is_character(Utf8::decode(next, bytes.end()))) {
      return false;
    }
  }
  return true;
}

std::optional<std::string> from_base64(const std::string& text) {
  std::string bytes(text.size(), '\0');
  const int length = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                     reinterpret_cast<const unsigned char*>(text.data()),
                                     static_cast<int>(text.size()));
  const auto padding = std::ranges::count(text, '=');
  if (length < padding) {
    return std::nullopt;
  }
  bytes.resize(length - padding);
  // OpenSSL takes '=' anywhere, as zero bits.
  return to_base64(bytes) == text ? std::optional(std::move(bytes)) : std::nullopt;
}

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(bytes.data()),
                  static_cast<int>(bytes.size()));
  return text;
}

std::string printable(std::string_view bytes) {
  std::string text;
  for (const char* next = bytes.begin(); next != bytes.end();) {
    const char* start = next;
    const auto point = Utf8::decode(next, bytes.end());
    if (!is_character(point)) {
      text += "\uFFFD";
      next = start + 1;
    } else if ((point < ' ' && point != '\n') || (point >= 0x7f && point < 0xa0)) {
      text += ' ';
    } else {
      text.append(start, next);
    }
  }
  return text;
}

}  // namespace gpurun

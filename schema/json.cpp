#include "schema/json.hpp"

#include <boost/locale/utf.hpp>
#include <nlohmann/json.hpp>
#include <openssl/evp.h>

#include <algorithm>

namespace gpurun {
namespace {

using Json = nlohmann::ordered_json;
using Utf8 = boost::locale::utf::utf_traits<char>;

constexpr int k_max_depth = 32;

bool is_character(boost::locale::utf::code_point point) {
  return point != boost::locale::utf::illegal && point != boost::locale::utf::incomplete;
}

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
  return bytes;
}

class JsonWriter final : public Writer {
 public:
  explicit JsonWriter(Json& node) : m_node(node) {}

  void null() override { m_node = nullptr; }
  void boolean(bool value) override { m_node = value; }
  void integer(int64_t value) override { m_node = value; }
  void duration(Duration value) override { m_node = value.count(); }
  void size(ByteSize value) override { m_node = value.bytes; }
  void begin_array() override { m_node = Json::array(); }
  void begin_object() override { m_node = Json::object(); }

  void text(std::string_view value) override {
    m_node = is_utf8(value) ? Json(value) : Json{{"base64", to_base64(value)}};
  }

  void item(const std::function<void(Writer&)>& write) override {
    JsonWriter slot(m_node.emplace_back());
    write(slot);
  }

  void member(std::string_view key, const std::function<void(Writer&)>& write) override {
    // Keys are unique already; operator[] would search them all, each time.
    auto& members = m_node.get_ref<Json::object_t&>();
    JsonWriter slot(members.emplace_back(key, nullptr).second);
    write(slot);
  }

 private:
  Json& m_node;
};

class JsonReader final : public Reader {
 public:
  JsonReader(const nlohmann::json& node, UnknownKeys unknown, const JsonReader* parent = nullptr,
             std::string_view key = {})
      : m_node(node), m_unknown(unknown), m_parent(parent), m_key(key) {}

  bool is_null() const override { return m_node.is_null(); }
  bool ignores_unknown_keys() const override { return m_unknown == UnknownKeys::ignore; }
  Duration duration() const override { return Duration(integer()); }
  ByteSize size() const override { return {detail::decode_integer<uint64_t>(*this)}; }

  bool boolean() const override {
    expect(m_node.is_boolean(), "true or false");
    return m_node.get<bool>();
  }

  int64_t integer() const override {
    expect(m_node.is_number_integer() &&
               (!m_node.is_number_unsigned() || std::in_range<int64_t>(m_node.get<uint64_t>())),
           "a whole number");
    return m_node.get<int64_t>();
  }

  std::string text() const override {
    if (m_node.is_string()) {
      return m_node.get<std::string>();
    }
    expect(m_node.contains("base64") && m_node["base64"].is_string(), "a string");
    const auto bytes = from_base64(m_node["base64"].get<std::string>());
    expect(bytes.has_value(), "valid base64");
    return *bytes;
  }

  void each_item(const std::function<void(const Reader&)>& visit) const override {
    expect(m_node.is_array(), "a list");
    for (const auto& item : m_node) {
      visit(JsonReader(item, m_unknown, this));
    }
  }

  void each_member(
      const std::function<void(std::string_view, const Reader&)>& visit) const override {
    expect(m_node.is_object(), "an object");
    for (const auto& [key, value] : m_node.get_ref<const nlohmann::json::object_t&>()) {
      visit(key, JsonReader(value, m_unknown, this, key));
    }
  }

  [[noreturn]] void reject(std::string_view why) const override {
    std::string place;
    for (const JsonReader* level = this; level->m_parent != nullptr; level = level->m_parent) {
      place.insert(0, level->m_key.empty() ? "[]" : formatted(".{}", level->m_key));
    }
    fail(Problem::invalid, "in the JSON at ${}: {}", place, why);
  }

 private:
  void expect(bool met, std::string_view what) const {
    if (!met) {
      reject(formatted("expected {}", what));
    }
  }

  const nlohmann::json& m_node;
  UnknownKeys m_unknown;
  const JsonReader* m_parent;
  std::string_view m_key;
};

/// The parser's own depth callback takes quadratic time on long lists of objects.
void limit_depth(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (size_t index = 0; index < text.size(); ++index) {
    const char letter = text[index];
    if (letter == '\\') {
      ++index;
    } else if (letter == '"') {
      in_string = !in_string;
    } else if (!in_string && (letter == ']' || letter == '}')) {
      --depth;
    } else if (!in_string && (letter == '[' || letter == '{') && ++depth > k_max_depth) {
      fail(Problem::invalid, "the JSON is nested more than {} deep", k_max_depth);
    }
  }
}

}  // namespace

std::string write_json(const std::function<void(Writer&)>& write, JsonStyle style) {
  Json document;
  JsonWriter writer(document);
  write(writer);
  return document.dump(style == JsonStyle::indented ? 2 : -1, ' ', false,
                       Json::error_handler_t::replace);
}

void read_json(std::string_view text, UnknownKeys unknown,
               const std::function<void(const Reader&)>& read) {
  limit_depth(text);
  nlohmann::json document;
  try {
    document = nlohmann::json::parse(text);
  } catch (const nlohmann::json::exception& error) {
    fail(Problem::invalid, "this is not JSON: {}", error.what());
  }
  read(JsonReader(document, unknown));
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

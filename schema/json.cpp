#include "schema/json.hpp"

#include <boost/locale/utf.hpp>
#include <nlohmann/json.hpp>
#include <openssl/evp.h>

#include <algorithm>

namespace gpurun {
namespace {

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

bool needs_no_escape(std::string_view text) {
  return std::ranges::all_of(text, [](char letter) {
    return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
  });
}

/// Appends to the text as it goes: building a tree first takes ten times as long.
class JsonWriter final : public Writer {
 public:
  /// Indents by `depth` levels, if that is set.
  static void write_value(std::string& out, std::optional<size_t> depth,
                          const std::function<void(Writer&)>& write) {
    JsonWriter writer(out, depth);
    write(writer);
    if (writer.m_has_entries) {
      writer.break_line(0);
    }
    out += writer.m_closer;
  }

  void null() override { m_out += "null"; }
  void boolean(bool value) override { m_out += value ? "true" : "false"; }
  void integer(int64_t value) override { m_out += std::to_string(value); }
  void duration(Duration value) override { integer(value.count()); }
  void size(ByteSize value) override { m_out += std::to_string(value.bytes); }
  void begin_array() override { open('[', "]"); }
  void begin_object() override { open('{', "}"); }

  void text(std::string_view value) override {
    if (needs_no_escape(value) || is_utf8(value)) {
      quote(value);
    } else {
      begin_object();
      member("base64", [&](Writer& slot) { slot.text(to_base64(value)); });
    }
  }

  void item(const std::function<void(Writer&)>& write) override {
    begin_entry();
    write_inner(write);
  }

  void member(std::string_view key, const std::function<void(Writer&)>& write) override {
    begin_entry();
    quote(key);
    m_out += m_depth ? ": " : ":";
    write_inner(write);
  }

 private:
  JsonWriter(std::string& out, std::optional<size_t> depth) : m_out(out), m_depth(depth) {}

  void open(char opener, std::string_view closer) {
    m_out += opener;
    m_closer = closer;
  }

  void begin_entry() {
    if (std::exchange(m_has_entries, true)) {
      m_out += ',';
    }
    break_line(1);
  }

  void write_inner(const std::function<void(Writer&)>& write) {
    write_value(m_out, m_depth ? std::optional(*m_depth + 1) : std::nullopt, write);
  }

  void break_line(size_t deeper) {
    if (m_depth) {
      m_out.append("\n").append(2 * (*m_depth + deeper), ' ');
    }
  }

  void quote(std::string_view value) {
    if (needs_no_escape(value)) {
      m_out.append("\"").append(value).append("\"");
    } else {
      m_out += nlohmann::json(value).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    }
  }

  std::string& m_out;
  std::optional<size_t> m_depth;
  std::string_view m_closer;
  bool m_has_entries = false;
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
  std::string text;
  JsonWriter::write_value(
      text, style == JsonStyle::indented ? std::optional<size_t>(0) : std::nullopt, write);
  return text;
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

#include "schema/json.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <deque>

namespace gpurun {
namespace {

constexpr size_t k_max_depth = 32;
/// Two bytes of a request can stand for a hundred in memory. The largest job needs a million.
constexpr size_t k_max_request_tokens = 1'500'000;

bool needs_no_escape(std::string_view text) {
  return std::ranges::all_of(text, [](char letter) {
    return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
  });
}

/// Appends to the text as it goes: a tree for a list of files would cost more than all else.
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

/// A parsed document as one list of tokens, which takes far less memory and time than a tree.
class Document final : public nlohmann::json::json_sax_t {
 public:
  enum class Kind : uint8_t { null, boolean, integer, other_number, text, array, object };

  /// An array is followed by its items, and an object by its keys and values in turn.
  struct Token {
    Kind kind = Kind::null;
    /// A text's length, or the number of tokens within an array or object.
    uint32_t size = 0;
    /// For a text, where it starts.
    int64_t value = 0;
  };

  Document(std::string_view text, size_t most_tokens) : m_most_tokens(most_tokens) {
    if (!std::in_range<uint32_t>(text.size())) {
      fail(Problem::too_large, "the JSON is larger than 4 GiB");
    }
    m_texts.reserve(text.size());
    nlohmann::json::sax_parse(text, this);
  }

  const Token& at(size_t place) const { return m_tokens[place]; }
  std::string_view text_at(size_t place) const {
    return std::string_view(m_texts).substr(at(place).value, at(place).size);
  }
  size_t after(size_t place) const {
    return place + 1 + (at(place).kind >= Kind::array ? at(place).size : 0);
  }

  bool null() override { return add({}); }
  bool boolean(bool value) override { return add({Kind::boolean, 0, value ? 1 : 0}); }
  bool number_integer(int64_t value) override { return add({Kind::integer, 0, value}); }
  bool number_unsigned(uint64_t value) override {
    return std::in_range<int64_t>(value) ? number_integer(static_cast<int64_t>(value))
                                         : add({Kind::other_number});
  }
  bool number_float(double /*value*/, const std::string& /*text*/) override {
    return add({Kind::other_number});
  }
  bool string(std::string& text) override {
    add({Kind::text, static_cast<uint32_t>(text.size()), std::ssize(m_texts)});
    m_texts += text;
    return true;
  }
  bool key(std::string& text) override { return string(text); }
  bool binary(binary_t& /*not_in_json*/) override { return false; }
  bool start_object(size_t /*size*/) override { return open(Kind::object); }
  bool start_array(size_t /*size*/) override { return open(Kind::array); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool parse_error(size_t /*place*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    fail(Problem::invalid, "this is not JSON: {}", error.what());
  }

 private:
  bool add(Token token) {
    if (m_tokens.size() == m_most_tokens) {
      fail(Problem::too_large, "the JSON has more than {} keys and values", m_most_tokens);
    }
    m_tokens.push_back(token);
    return true;
  }

  bool open(Kind kind) {
    if (m_open.size() == k_max_depth) {
      fail(Problem::invalid, "the JSON is nested more than {} deep", k_max_depth);
    }
    m_open.push_back(m_tokens.size());
    return add({kind});
  }

  bool close() {
    m_tokens[m_open.back()].size = static_cast<uint32_t>(m_tokens.size() - m_open.back() - 1);
    m_open.pop_back();
    return true;
  }

  size_t m_most_tokens;
  std::deque<Token> m_tokens;
  std::string m_texts;
  std::vector<size_t> m_open;
};

class JsonReader final : public Reader {
 public:
  JsonReader(const Document& document, UnknownKeys unknown)
      : m_document(document), m_unknown(unknown) {}

  bool is_null() const override { return is(Kind::null); }
  bool ignores_unknown_keys() const override { return m_unknown == UnknownKeys::ignore; }
  Duration duration() const override { return Duration(integer()); }
  ByteSize size() const override { return {detail::decode_integer<uint64_t>(*this)}; }

  bool boolean() const override {
    expect(is(Kind::boolean), "true or false");
    return m_document.at(m_place).value != 0;
  }

  int64_t integer() const override {
    expect(is(Kind::integer), "a whole number");
    return m_document.at(m_place).value;
  }

  std::string text() const override {
    if (is(Kind::text)) {
      return std::string(m_document.text_at(m_place));
    }
    expect(is(Kind::object) && m_document.at(m_place).size == 2 &&
               m_document.text_at(m_place + 1) == "base64" &&
               m_document.at(m_place + 2).kind == Kind::text,
           "a string");
    const auto bytes = from_base64(std::string(m_document.text_at(m_place + 2)));
    expect(bytes.has_value(), "valid base64");
    return *bytes;
  }

  void each_item(const std::function<void(const Reader&)>& visit) const override {
    expect(is(Kind::array), "a list");
    for (size_t item = m_place + 1; item < end(); item = m_document.after(item)) {
      visit(JsonReader(*this, item, {}));
    }
  }

  void each_member(
      const std::function<void(std::string_view, const Reader&)>& visit) const override {
    expect(is(Kind::object), "an object");
    for (size_t key = m_place + 1; key < end(); key = m_document.after(key + 1)) {
      visit(m_document.text_at(key), JsonReader(*this, key + 1, m_document.text_at(key)));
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
  using Kind = Document::Kind;

  JsonReader(const JsonReader& parent, size_t place, std::string_view key)
      : m_document(parent.m_document),
        m_unknown(parent.m_unknown),
        m_place(place),
        m_parent(&parent),
        m_key(key) {}

  bool is(Kind kind) const { return m_document.at(m_place).kind == kind; }
  size_t end() const { return m_document.after(m_place); }

  void expect(bool met, std::string_view what) const {
    if (!met) {
      reject(formatted("expected {}", what));
    }
  }

  const Document& m_document;
  UnknownKeys m_unknown;
  size_t m_place = 0;
  const JsonReader* m_parent = nullptr;
  std::string_view m_key;
};

}  // namespace

std::string write_json(const std::function<void(Writer&)>& write, JsonStyle style) {
  std::string text;
  JsonWriter::write_value(
      text, style == JsonStyle::indented ? std::optional<size_t>(0) : std::nullopt, write);
  return text;
}

void read_json(std::string_view text, UnknownKeys unknown,
               const std::function<void(const Reader&)>& read) {
  const Document document(text, unknown == UnknownKeys::reject ? k_max_request_tokens : SIZE_MAX);
  read(JsonReader(document, unknown));
}

}  // namespace gpurun

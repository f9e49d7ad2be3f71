#include "common/toml.hpp"

#include <fcntl.h>
#include <toml++/toml.h>

#include <sstream>

#include "common/files.hpp"

namespace gpurun {
namespace {

constexpr uint64_t k_max_file_size = k_mib;

class TomlReader final : public Reader {
 public:
  TomlReader(const toml::node& node, const Path& file, std::string_view key)
      : m_node(node), m_file(file), m_key(key) {}

  bool is_null() const override { return false; }
  bool ignores_unknown_keys() const override { return false; }
  bool boolean() const override { return as<bool>("true or false").get(); }
  int64_t integer() const override { return as<int64_t>("a whole number, without quotes").get(); }
  std::string text() const override { return as<std::string>("text in quotes").get(); }
  Duration duration() const override { return with_unit(parse_duration, R"(such as "30m")"); }
  ByteSize size() const override { return with_unit(parse_size, R"(such as "16G")"); }

  void each_item(const std::function<void(const Reader&)>& visit) const override {
    for (const auto& item : as<toml::array>(R"(a list, such as ["a", "b"])")) {
      visit(TomlReader(item, m_file, m_key));
    }
  }

  void each_member(
      const std::function<void(std::string_view, const Reader&)>& visit) const override {
    for (const auto& [key, value] : as<toml::table>("a table")) {
      visit(key.str(), TomlReader(value, m_file, key.str()));
    }
  }

  [[noreturn]] void reject(std::string_view why) const override {
    fail(Problem::invalid, "{}, line {}: '{}': {}", m_file, m_node.source().begin.line, m_key, why);
  }

 private:
  template <class T>
  auto as(std::string_view expected) const -> decltype(*std::declval<const toml::node&>().as<T>()) {
    if (!m_node.is<T>()) {
      reject(formatted("expected {}", expected));
    }
    return *m_node.as<T>();
  }

  template <class T>
  T with_unit(T (*parse)(std::string_view), std::string_view example) const {
    const std::string& written =
        as<std::string>(formatted("a value with a unit, in quotes, {}", example)).get();
    try {
      return parse(written);
    } catch (const Error& error) {
      reject(error.what());
    }
  }

  const toml::node& m_node;
  const Path& m_file;
  std::string_view m_key;
};

/// Its value is the only element of `m_slot`, which stays empty for null.
class TomlWriter final : public Writer {
 public:
  void null() override {}
  void mark_as_set() override { m_is_set = true; }
  void boolean(bool value) override { m_slot.push_back(value); }
  void integer(int64_t value) override { m_slot.push_back(value); }
  void text(std::string_view value) override { m_slot.push_back(value); }
  void duration(Duration value) override { text(format_duration(value)); }
  void begin_array() override { m_slot.push_back(toml::array()); }
  void begin_object() override { m_slot.push_back(toml::table()); }

  void size(ByteSize value) override {
    text(value.bytes % k_gib == 0 ? formatted("{}G", value.bytes / k_gib)
                                  : formatted("{}M", value.bytes / k_mib));
  }

  void item(const std::function<void(Writer&)>& write) override {
    TomlWriter child;
    write(child);
    value().as_array()->push_back(std::move(child.value()));
  }

  void member(std::string_view key, const std::function<void(Writer&)>& write) override {
    TomlWriter child;
    write(child);
    if (!child.is_blank()) {
      value().as_table()->insert(key, std::move(child.value()));
    }
  }

  toml::node& value() { return m_slot.front(); }

 private:
  bool is_blank() {
    return m_slot.empty() || (!m_is_set && value().is_array() && value().as_array()->empty()) ||
           (value().is_table() && value().as_table()->empty());
  }

  toml::array m_slot;
  bool m_is_set = false;
};

}  // namespace

void read_toml(const Path& file, const std::function<void(const Reader&)>& read) {
  if (!file_exists(file)) {
    return;
  }
  if (!is_regular_file(file) || file_size(file) > k_max_file_size) {
    fail(Problem::invalid, "{} is not a settings file of at most {}; move it away", file,
         format_size(k_max_file_size));
  }
  toml::table document;
  try {
    document = toml::parse(read_to_end(open_file(file, O_RDONLY).get()));
  } catch (const toml::parse_error& error) {
    fail(Problem::invalid, "{}, line {}: {}; settings are TOML, saved as UTF-8", file,
         error.source().begin.line, error.description());
  }
  read(TomlReader(document, file, ""));
}

std::string write_toml(const std::function<void(Writer&)>& write) {
  TomlWriter writer;
  write(writer);
  std::ostringstream text;
  text << toml::toml_formatter(*writer.value().as_table(),
                               toml::format_flags::allow_unicode_strings)
       << '\n';
  return text.str();
}

}  // namespace gpurun

// The one codec: maps any type described with Boost.Describe to and from a document.
// JSON and TOML each implement Reader and Writer in one source file, which keeps their libraries
// out of every other.
#pragma once

#include <boost/describe.hpp>
#include <boost/mp11/algorithm.hpp>

#include <concepts>
#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "schema/error.hpp"
#include "schema/units.hpp"

namespace gpurun {

/// One value of a document. Accessors reject a value of another type.
class Reader {
 public:
  virtual ~Reader() = default;

  virtual bool is_null() const = 0;
  virtual bool boolean() const = 0;
  virtual int64_t integer() const = 0;
  virtual std::string text() const = 0;
  virtual Duration duration() const = 0;
  virtual ByteSize size() const = 0;
  virtual void each_item(const std::function<void(const Reader&)>& visit) const = 0;
  virtual void each_member(
      const std::function<void(std::string_view, const Reader&)>& visit) const = 0;

  virtual bool ignores_unknown_keys() const = 0;
  /// Throws, saying where in the document this value stands.
  [[noreturn]] virtual void reject(std::string_view why) const = 0;
};

/// One value of a document, to be set once.
class Writer {
 public:
  virtual ~Writer() = default;

  virtual void null() = 0;
  /// What follows is an optional value that is set, even if to something empty.
  virtual void mark_as_set() {}
  virtual void boolean(bool value) = 0;
  virtual void integer(int64_t value) = 0;
  virtual void text(std::string_view value) = 0;
  virtual void duration(Duration value) = 0;
  virtual void size(ByteSize value) = 0;
  virtual void begin_array() = 0;
  virtual void item(const std::function<void(Writer&)>& write) = 0;
  virtual void begin_object() = 0;
  virtual void member(std::string_view key, const std::function<void(Writer&)>& write) = 0;
};

template <class Enum>
  requires std::is_enum_v<Enum>
std::string_view name_of(Enum value) {
  return boost::describe::enum_to_string(value, "unknown");
}

namespace detail {

template <class T, template <class...> class Template>
constexpr bool k_is_a = false;
template <template <class...> class Template, class... Args>
constexpr bool k_is_a<Template<Args...>, Template> = true;

template <class T>
using Members = boost::describe::describe_members<T, boost::describe::mod_public |
                                                         boost::describe::mod_inherited>;

template <class Descriptors>
std::string names_in() {
  Strings names;
  boost::mp11::mp_for_each<Descriptors>([&](auto entry) { names.emplace_back(entry.name); });
  return join(names, ", ");
}

}  // namespace detail

template <class Enum>
std::optional<Enum> enum_named(const std::string& name) {
  std::optional<Enum> value;
  boost::mp11::mp_for_each<boost::describe::describe_enumerators<Enum>>([&](auto entry) {
    if (name == entry.name) {
      value = entry.value;
    }
  });
  return value;
}

template <class Enum>
std::string enum_names() {
  return detail::names_in<boost::describe::describe_enumerators<Enum>>();
}

template <class T>
void encode(Writer& out, const T& value) {
  if constexpr (std::same_as<T, bool>) {
    out.boolean(value);
  } else if constexpr (std::integral<T>) {
    out.integer(static_cast<int64_t>(value));
  } else if constexpr (std::same_as<T, std::string>) {
    out.text(value);
  } else if constexpr (std::is_enum_v<T>) {
    out.text(name_of(value));
  } else if constexpr (std::same_as<T, Duration>) {
    out.duration(value);
  } else if constexpr (std::same_as<T, ByteSize>) {
    out.size(value);
  } else if constexpr (std::same_as<T, Timestamp>) {
    out.text(format_timestamp(value));
  } else if constexpr (detail::k_is_a<T, std::optional>) {
    out.mark_as_set();
    value ? encode(out, *value) : out.null();
  } else if constexpr (detail::k_is_a<T, std::vector>) {
    out.begin_array();
    for (const auto& element : value) {
      out.item([&](Writer& slot) { encode(slot, element); });
    }
  } else if constexpr (detail::k_is_a<T, std::map>) {
    out.begin_object();
    for (const auto& entry : value) {
      out.member(entry.first, [&](Writer& slot) { encode(slot, entry.second); });
    }
  } else {
    out.begin_object();
    boost::mp11::mp_for_each<detail::Members<T>>([&](auto member) {
      out.member(member.name, [&](Writer& slot) { encode(slot, value.*member.pointer); });
    });
  }
}

/// Members that the document leaves out keep their values, so documents can be laid over each
/// other: lists are replaced, tables are merged.
template <class T>
void decode(const Reader& in, T& value);

namespace detail {

template <std::integral T>
T decode_integer(const Reader& in) {
  const int64_t number = in.integer();
  if (!std::in_range<T>(number)) {
    in.reject("the number is out of range");
  }
  return static_cast<T>(number);
}

template <class Enum>
Enum decode_enum(const Reader& in) {
  const auto value = enum_named<Enum>(in.text());
  if (!value) {
    in.reject("expected one of: " + enum_names<Enum>());
  }
  return *value;
}

template <class T>
void decode_member(std::string_view key, const Reader& in, T& object) {
  bool known = false;
  boost::mp11::mp_for_each<Members<T>>([&](auto member) {
    if (key == member.name) {
      known = true;
      decode(in, object.*member.pointer);
    }
  });
  if (!known && !in.ignores_unknown_keys()) {
    in.reject("unknown key; the keys allowed here are: " + names_in<Members<T>>());
  }
}

}  // namespace detail

template <class T>
void decode(const Reader& in, T& value) {
  if constexpr (std::same_as<T, bool>) {
    value = in.boolean();
  } else if constexpr (std::integral<T>) {
    value = detail::decode_integer<T>(in);
  } else if constexpr (std::same_as<T, std::string>) {
    value = in.text();
  } else if constexpr (std::is_enum_v<T>) {
    value = detail::decode_enum<T>(in);
  } else if constexpr (std::same_as<T, Duration>) {
    value = in.duration();
  } else if constexpr (std::same_as<T, ByteSize>) {
    value = in.size();
  } else if constexpr (std::same_as<T, Timestamp>) {
    value = parse_timestamp(in.text());
  } else if constexpr (detail::k_is_a<T, std::optional>) {
    in.is_null() ? value.reset() : decode(in, value.emplace());
  } else if constexpr (detail::k_is_a<T, std::vector>) {
    value.clear();
    in.each_item([&](const Reader& item) { decode(item, value.emplace_back()); });
  } else if constexpr (detail::k_is_a<T, std::map>) {
    in.each_member(
        [&](std::string_view key, const Reader& entry) { decode(entry, value[std::string(key)]); });
  } else {
    in.each_member([&](std::string_view key, const Reader& entry) {
      detail::decode_member(key, entry, value);
    });
  }
}

}  // namespace gpurun

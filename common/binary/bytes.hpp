// Reading binary files whose offsets and sizes cannot be trusted.
#pragma once

#include "schema/error.hpp"

namespace gpurun {

/// Throws Problem::invalid: "is truncated or corrupt (WHAT)". read_mapped() adds the name.
[[noreturn]] void fail_damaged(std::string_view what);

std::string_view slice(std::string_view bytes, uint64_t offset, uint64_t size);
/// The C string at `offset`, which may have up to `limit` characters.
std::string_view string_at(std::string_view bytes, uint64_t offset, size_t limit);
/// As std::string_view::find, and many times faster on machine code.
size_t find_bytes(std::string_view bytes, std::string_view wanted, size_t from = 0);
bool has_bytes(std::string_view bytes, std::string_view wanted);

template <class T>
T value_at(std::string_view bytes, uint64_t offset) {
  T value{};
  slice(bytes, offset, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

template <class T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// A regular file, of which only the pages that are looked at get read.
class MappedFile {
 public:
  explicit MappedFile(const Path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return m_bytes; }

 private:
  std::string_view m_bytes;
};

/// Calls `read` with the file's bytes. The readers know no names, so their errors ("is damaged")
/// get the file's name here.
template <class Read>
auto read_mapped(const Path& path, const Read& read) {
  const MappedFile file(path);
  try {
    return read(file.bytes());
  } catch (const Error& error) {
    fail(error.problem(), "{} {}", path, error.what());
  }
}

}  // namespace gpurun

#include "common/binary/bytes.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include "common/fd.hpp"

namespace gpurun {

void fail_damaged(std::string_view what) {
  fail(Problem::invalid, "is truncated or corrupt ({}); build or copy it again", what);
}

std::string_view slice(std::string_view bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) {
    fail_damaged("it refers to data past its end");
  }
  return bytes.substr(offset, size);
}

std::string_view string_at(std::string_view bytes, uint64_t offset, size_t limit) {
  const std::string_view rest = offset < bytes.size() ? bytes.substr(offset, limit + 1) : "";
  const size_t length = rest.find('\0');
  if (length == std::string_view::npos) {
    fail_damaged("a name has no end");
  }
  return rest.substr(0, length);
}

size_t find_bytes(std::string_view bytes, std::string_view wanted, size_t from) {
  if (from >= bytes.size()) {
    return std::string_view::npos;
  }
  const void* found = memmem(&bytes[from], bytes.size() - from, wanted.data(), wanted.size());
  return found != nullptr ? static_cast<const char*>(found) - bytes.data() : std::string_view::npos;
}

bool has_bytes(std::string_view bytes, std::string_view wanted) {
  return find_bytes(bytes, wanted) != std::string_view::npos;
}

MappedFile::MappedFile(const Path& path) {
  // Opening a named pipe would otherwise wait for a writer.
  const Fd file = open_file(path, O_RDONLY | O_NONBLOCK);
  if (!std::filesystem::is_regular_file(path)) {
    fail(Problem::invalid, "{} is not a regular file", path);
  }
  const uint64_t size = size_of(file.get());
  if (size == 0) {
    return;
  }
  const void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (start == MAP_FAILED) {
    fail_errno("cannot read {}", path);
  }
  m_bytes = {static_cast<const char*>(start), size};
}

MappedFile::~MappedFile() {
  if (!m_bytes.empty()) {
    munmap(const_cast<char*>(m_bytes.data()), m_bytes.size());
  }
}

}  // namespace gpurun

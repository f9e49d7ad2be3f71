// An owned file descriptor, and blocking reads and writes that finish their job.
#pragma once

#include <utility>

#include "schema/text.hpp"

namespace gpurun {

class Fd {
 public:
  Fd() = default;
  explicit Fd(int descriptor) : m_descriptor(descriptor) {}
  Fd(Fd&& other) noexcept : m_descriptor(other.release()) {}
  Fd& operator=(Fd&& other) noexcept;
  ~Fd() { close(); }

  int get() const { return m_descriptor; }
  explicit operator bool() const { return m_descriptor >= 0; }
  int release() { return std::exchange(m_descriptor, -1); }
  void close();

 private:
  int m_descriptor = -1;
};

struct Pipe {
  Fd read_end;
  Fd write_end;
};

// Descriptors made here are closed on exec, and files are created for their owner alone.
Pipe make_pipe();
Fd duplicate(int descriptor);
Fd open_file(const Path& path, int flags);
/// An empty Fd, with errno set, on failure.
Fd try_open_file(const Path& path, int flags);

/// False, with errno set, on failure. Also right for a descriptor that is non-blocking.
[[nodiscard]] bool try_write_all(int descriptor, std::string_view bytes);
/// `name` is for the error message.
void write_all(int descriptor, std::string_view bytes, const Path& name);
/// For a file that was written to: NFS reports a full quota only now.
void close_written(Fd file, const Path& name);
/// Fewer than `count` bytes only at the end of the file.
std::string read_at(int descriptor, uint64_t offset, size_t count);
std::string read_to_end(int descriptor);
uint64_t size_of(int descriptor);

}  // namespace gpurun

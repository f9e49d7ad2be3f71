#include "common/fd.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "schema/error.hpp"

namespace gpurun {

Fd& Fd::operator=(Fd&& other) noexcept {
  close();
  m_descriptor = other.release();
  return *this;
}

void Fd::close() {
  if (*this) {
    ::close(release());
  }
}

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    fail_errno("cannot make a pipe");
  }
  return {Fd(ends[0]), Fd(ends[1])};
}

Fd duplicate(int descriptor) {
  Fd copy(fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  if (!copy) {
    fail_errno("cannot duplicate descriptor {}", descriptor);
  }
  return copy;
}

Fd try_open_file(const Path& path, int flags) {
  return Fd(open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, S_IRUSR | S_IWUSR));
}

Fd open_file(const Path& path, int flags) {
  Fd file = try_open_file(path, flags);
  if (!file) {
    fail_errno("cannot {} {}", (flags & O_CREAT) != 0 ? "write" : "open", path);
  }
  return file;
}

bool try_write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno == EAGAIN) {
      pollfd watched{descriptor, POLLOUT, 0};
      poll(&watched, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

void write_all(int descriptor, std::string_view bytes, const Path& name) {
  if (!try_write_all(descriptor, bytes)) {
    fail_errno("cannot write {}", name);
  }
}

void close_written(Fd file, const Path& name) {
  if (close(file.release()) != 0) {
    fail_errno("cannot write {}", name);
  }
}

std::string read_at(int descriptor, uint64_t offset, size_t count) {
  const uint64_t size = size_of(descriptor);
  std::string bytes(std::min(count, size - std::min(size, offset)), '\0');
  size_t done = 0;
  while (done < bytes.size()) {
    const ssize_t got = TEMP_FAILURE_RETRY(
        pread(descriptor, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done)));
    if (got < 0) {
      fail_errno("cannot read a file");
    }
    if (got == 0) {
      break;
    }
    done += got;
  }
  bytes.resize(done);
  return bytes;
}

std::string read_to_end(int descriptor) {
  std::string bytes;
  std::array<char, 16384> buffer{};
  while (const ssize_t got = TEMP_FAILURE_RETRY(read(descriptor, buffer.data(), buffer.size()))) {
    if (got < 0) {
      fail_errno("cannot read a file");
    }
    bytes.append(buffer.data(), got);
  }
  return bytes;
}

uint64_t size_of(int descriptor) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) {
    fail_errno("cannot examine a file");
  }
  return status.st_size;
}

}  // namespace gpurun

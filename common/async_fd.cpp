#include "common/async_fd.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <fcntl.h>

namespace gpurun {
namespace {

namespace asio = boost::asio;
using ErrorCode = boost::system::error_code;
using AsioDescriptor = asio::posix::stream_descriptor;

Task<bool> wait_until(AsioDescriptor& descriptor, AsioDescriptor::wait_type what) {
  ErrorCode error;
  co_await descriptor.async_wait(what, asio::redirect_error(asio::use_awaitable, error));
  co_return !error && descriptor.is_open();
}

}  // namespace

struct AsyncFd::Descriptor : AsioDescriptor {
  using AsioDescriptor::AsioDescriptor;
};

AsyncFd::AsyncFd(Fd descriptor)
    : m_descriptor(std::make_unique<Descriptor>(event_loop(), descriptor.release())) {
  m_descriptor->native_non_blocking(true);
}

AsyncFd::~AsyncFd() = default;

Task<size_t> AsyncFd::read_some(std::span<char> buffer) {
  ErrorCode ended;
  co_return co_await m_descriptor->async_read_some(
      asio::buffer(buffer.data(), buffer.size()), asio::redirect_error(asio::use_awaitable, ended));
}

Task<bool> AsyncFd::write(std::string_view bytes) {
  ErrorCode ended;
  while (!bytes.empty() && !ended) {
    const size_t count = co_await m_descriptor->async_write_some(
        asio::buffer(bytes), asio::redirect_error(asio::use_awaitable, ended));
    bytes.remove_prefix(count);
  }
  co_return !ended;
}

void AsyncFd::close() {
  ErrorCode ignored;
  m_descriptor->close(ignored);
}

Task<bool> AsyncFd::readable() {
  return wait_until(*m_descriptor, AsioDescriptor::wait_read);
}

Task<bool> AsyncFd::writable() {
  return wait_until(*m_descriptor, AsioDescriptor::wait_write);
}

Task<> AsyncFd::whenever_readable(std::function<void()> action) {
  while (true) {
    const bool open = co_await readable();
    if (!open) {
      co_return;
    }
    action();
  }
}

int AsyncFd::get() const {
  return m_descriptor->native_handle();
}

void make_blocking(int descriptor) {
  fcntl(descriptor, F_SETFL, fcntl(descriptor, F_GETFL) & ~O_NONBLOCK);
}

}  // namespace gpurun

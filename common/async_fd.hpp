// Descriptors as streams.
#pragma once

#include "common/fd.hpp"
#include "common/stream.hpp"

namespace gpurun {

/// A pipe, socket or terminal. It is made non-blocking, so no other process may share it.
class AsyncFd final : public Stream {
 public:
  explicit AsyncFd(Fd descriptor);
  ~AsyncFd() override;

  Task<size_t> read_some(std::span<char> buffer) override;
  Task<bool> write(std::string_view bytes) override;
  void close() override;

  // False once closed.
  Task<bool> readable();
  Task<bool> writable();
  /// Calls `action` whenever there is something to read, until it is closed.
  Task<> whenever_readable(std::function<void()> action);

  /// -1 once closed.
  int get() const;

 private:
  struct Descriptor;
  std::unique_ptr<Descriptor> m_descriptor;
};

/// A stream made of two pipes.
class PipePair final : public Stream {
 public:
  PipePair(Fd incoming, Fd outgoing)
      : m_incoming(std::move(incoming)), m_outgoing(std::move(outgoing)) {}

  Task<size_t> read_some(std::span<char> buffer) override { return m_incoming.read_some(buffer); }
  Task<bool> write(std::string_view bytes) override { return m_outgoing.write(bytes); }
  void close() override {
    m_incoming.close();
    m_outgoing.close();
  }

 private:
  AsyncFd m_incoming;
  AsyncFd m_outgoing;
};

/// For a descriptor that has been an AsyncFd, before another program gets it.
void make_blocking(int descriptor);

}  // namespace gpurun

// A WebSocket's messages as one byte stream.
#pragma once

#include "common/async_fd.hpp"
#include "common/http.hpp"

namespace gpurun {

class WebSocketStream final : public Stream {
 public:
  explicit WebSocketStream(std::shared_ptr<HttpConnection> connection)
      : m_connection(std::move(connection)) {}

  Task<size_t> read_some(std::span<char> buffer) override;
  Task<bool> write(std::string_view bytes) override;
  void close() override { m_connection->close(); }

 private:
  std::shared_ptr<HttpConnection> m_connection;
  std::string m_unread;
};

}  // namespace gpurun

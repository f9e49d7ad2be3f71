#include "common/websocket_stream.hpp"

#include "schema/error.hpp"

namespace gpurun {

Task<size_t> WebSocketStream::read_some(std::span<char> buffer) {
  while (m_unread.empty()) {
    auto message = co_await m_connection->receive();
    if (!message) {
      co_return 0;
    }
    m_unread = std::move(message->data);
  }
  const size_t count = m_unread.copy(buffer.data(), buffer.size());
  m_unread.erase(0, count);
  co_return count;
}

Task<bool> WebSocketStream::write(std::string_view bytes) {
  try {
    co_await m_connection->send_binary(bytes);
  } catch (const Error&) {
    co_return false;
  }
  co_return true;
}

}  // namespace gpurun

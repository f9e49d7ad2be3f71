// HTTP/1.1 and WebSocket, for both ends. The only place that includes Beast.
// A connection that breaks throws Problem::disconnected.
#pragma once

#include <map>

#include "common/async.hpp"
#include "common/fd.hpp"

namespace gpurun {

struct HttpHead {
  // Of a request:
  std::string method;
  std::string target;
  // Of a response:
  unsigned status = 0;

  /// Received names are in lower case.
  std::map<std::string, std::string> headers;
  uint64_t body_size = 0;
  bool keep_alive = true;
  bool wants_websocket = false;

  std::string header(std::string_view name) const;
};

struct WebSocketMessage {
  bool binary = false;
  std::string data;
};

/// One read and one write may be under way at a time.
class HttpConnection {
 public:
  explicit HttpConnection(Fd socket);
  ~HttpConnection();

  /// Nothing if the client has simply left.
  Task<std::optional<HttpHead>> read_request();
  Task<HttpHead> read_response();
  /// The next piece of the body; empty at its end.
  Task<std::string> read_body_part();
  /// Throws Problem::too_large past `limit`.
  Task<std::string> read_body(size_t limit);
  bool body_is_read() const;

  /// A request if `head` has a method, else a response. `start` is all or the first part of the
  /// body; write_body() sends the rest.
  Task<> write_head(const HttpHead& head, std::string_view start);
  Task<> write_body(std::string_view bytes);

  /// Answers the request that was just read.
  Task<> accept_websocket();
  /// The status of the answer, and its body if that is a refusal.
  Task<std::pair<unsigned, std::string>> open_websocket(const HttpHead& request);
  /// Nothing once it is closed.
  Task<std::optional<WebSocketMessage>> receive();
  Task<> send_text(std::string_view text);
  Task<> send_binary(std::string_view bytes);
  /// The polite way to end a WebSocket.
  Task<> send_close();

  bool peer_has_left() const;
  void close();

 private:
  struct State;
  std::unique_ptr<State> m_state;
};

constexpr unsigned k_switching_protocols = 101;

/// For one segment of a path, or one value of a query.
std::string percent_encode(std::string_view text);
std::string percent_decode(std::string_view text);

}  // namespace gpurun

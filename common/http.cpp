#include "common/http.hpp"

#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <boost/beast/websocket.hpp>

#include <charconv>

#include "schema/frame.hpp"

namespace gpurun {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
namespace websocket = boost::beast::websocket;
using ErrorCode = boost::system::error_code;
using Socket = asio::generic::stream_protocol::socket;

constexpr uint32_t k_max_head_size = 16 * k_kib;
constexpr size_t k_max_message_size = 4 * k_mib;

/// Keeps what Beast parses as an HttpHead and pieces of body.
template <bool IsRequest>
class Parser final : public http::basic_parser<IsRequest> {
 public:
  Parser(HttpHead& head, std::string& body) : m_head(head), m_body(body) {
    this->header_limit(k_max_head_size);
    this->body_limit(std::numeric_limits<uint64_t>::max());
  }

 private:
  using View = boost::beast::string_view;

  void on_request_impl(http::verb /*verb*/, View method, View target, int /*version*/,
                       ErrorCode& /*error*/) override {
    m_head.method = method;
    m_head.target = target;
  }
  void on_response_impl(int status, View /*reason*/, int /*version*/,
                        ErrorCode& /*error*/) override {
    m_head.status = status;
  }
  void on_field_impl(http::field /*field*/, View name, View value, ErrorCode& /*error*/) override {
    m_head.headers[lowercase(name)] = value;
  }
  void on_header_impl(ErrorCode& /*error*/) override {}
  void on_body_init_impl(const boost::optional<uint64_t>& /*length*/,
                         ErrorCode& /*error*/) override {}
  size_t on_body_impl(View bytes, ErrorCode& /*error*/) override {
    m_body.append(bytes);
    return bytes.size();
  }
  void on_chunk_header_impl(uint64_t /*size*/, View /*extensions*/, ErrorCode& /*error*/) override {
  }
  size_t on_chunk_body_impl(uint64_t /*left*/, View bytes, ErrorCode& error) override {
    return on_body_impl(bytes, error);
  }
  void on_finish_impl(ErrorCode& /*error*/) override {}

  HttpHead& m_head;
  std::string& m_body;
};

std::string header_value(const std::string& text) {
  return printable(replace_all(text, "\n", " "));
}

void check(const ErrorCode& error) {
  if (error) {
    fail(Problem::disconnected, "the connection broke: {}", error.message());
  }
}

}  // namespace

struct HttpConnection::State {
  websocket::stream<Socket, false> stream{event_loop()};
  boost::beast::flat_buffer buffer;
  std::optional<Parser<true>> request;
  std::optional<Parser<false>> response;
  HttpHead head;
  std::string body;
  bool owes_continue = false;

  /// Parses the next part of a message: the head, or a piece of the body. False at the end of
  /// the connection.
  template <bool IsRequest>
  Task<bool> advance(Parser<IsRequest>& parser) {
    while (true) {
      ErrorCode error = http::error::need_more;
      if (buffer.size() > 0) {
        buffer.consume(parser.put(buffer.data(), error));
      }
      if (!error) {
        co_return true;
      }
      if (error != http::error::need_more || buffer.size() > k_chunk_size) {
        fail(error == http::error::header_limit ? Problem::too_large : Problem::invalid,
             "malformed HTTP: {}", error.message());
      }
      const size_t wanted = parser.is_header_done() ? k_chunk_size : 4 * k_kib;
      buffer.commit(co_await stream.next_layer().async_read_some(
          buffer.prepare(wanted), asio::redirect_error(asio::use_awaitable, error)));
      if (error) {
        co_return false;
      }
    }
  }

  template <bool IsRequest>
  Task<bool> read_head(std::optional<Parser<IsRequest>>& parser) {
    head = {};
    body.clear();
    parser.emplace(head, body);
    while (!parser->is_header_done()) {
      const bool open = co_await advance(*parser);
      if (!open) {
        co_return false;
      }
    }
    head.body_size = parser->content_length().value_or(0);
    head.keep_alive = parser->keep_alive();
    head.wants_websocket = parser->upgrade();
    co_return true;
  }

  Task<> send(std::string_view bytes, bool binary) {
    ErrorCode error;
    stream.binary(binary);
    co_await stream.async_write(asio::buffer(bytes),
                                asio::redirect_error(asio::use_awaitable, error));
    check(error);
  }
};

std::string percent_encode(std::string_view text) {
  std::string encoded;
  for (const char& letter : text) {
    encoded += is_word({&letter, 1}, "-_.~") ? std::string(1, letter) : "%" + to_hex({&letter, 1});
  }
  return encoded;
}

std::string percent_decode(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    unsigned char code = 0;
    const bool escape = text[0] == '%' && text.size() > 2 &&
                        std::from_chars(&text[1], &text[1] + 2, code, 16).ptr == &text[1] + 2;
    decoded += escape ? static_cast<char>(code) : text[0];
    text.remove_prefix(escape ? 3 : 1);
  }
  return decoded;
}

std::string HttpHead::header(std::string_view name) const {
  const auto found = headers.find(lowercase(name));
  return found == headers.end() ? "" : found->second;
}

HttpConnection::HttpConnection(Fd socket) : m_state(std::make_unique<State>()) {
  m_state->stream.next_layer().assign({AF_UNSPEC, 0}, socket.release());
  m_state->stream.auto_fragment(false);
  m_state->stream.write_buffer_bytes(64 * k_kib);
  m_state->stream.read_message_max(k_max_message_size);
}

HttpConnection::~HttpConnection() = default;

Task<std::optional<HttpHead>> HttpConnection::read_request() {
  const bool arrived = co_await m_state->read_head(m_state->request);
  if (!arrived) {
    co_return std::nullopt;
  }
  m_state->owes_continue = m_state->head.header("Expect") == "100-continue";
  co_return m_state->head;
}

Task<HttpHead> HttpConnection::read_response() {
  const bool arrived = co_await m_state->read_head(m_state->response);
  if (!arrived) {
    check(asio::error::eof);
  }
  co_return m_state->head;
}

bool HttpConnection::body_is_read() const {
  return m_state->request ? m_state->request->is_done() : m_state->response->is_done();
}

Task<std::string> HttpConnection::read_body_part() {
  if (std::exchange(m_state->owes_continue, false)) {
    co_await write_body("HTTP/1.1 100 Continue\r\n\r\n");
  }
  while (m_state->body.empty() && !body_is_read()) {
    auto step = m_state->request ? m_state->advance(*m_state->request)
                                 : m_state->advance(*m_state->response);
    const bool open = co_await std::move(step);
    if (!open) {
      check(asio::error::eof);
    }
  }
  co_return std::exchange(m_state->body, {});
}

Task<std::string> HttpConnection::read_body(size_t limit) {
  std::string whole;
  while (std::max<uint64_t>(whole.size(), m_state->head.body_size) <= limit) {
    const std::string part = co_await read_body_part();
    if (part.empty()) {
      co_return whole;
    }
    whole += part;
  }
  fail(Problem::too_large, "the body is over the limit of {}", format_size(limit));
}

Task<> HttpConnection::write_head(const HttpHead& head, std::string_view start) {
  std::string text =
      head.method.empty()
          ? formatted("HTTP/1.1 {} {}\r\n", head.status,
                      std::string_view(http::obsolete_reason(http::int_to_status(head.status))))
          : formatted("{} {} HTTP/1.1\r\n", head.method, head.target);
  for (const auto& [name, value] : head.headers) {
    text += formatted("{}: {}\r\n", name, header_value(value));
  }
  if (head.status != static_cast<unsigned>(http::status::no_content)) {
    text += formatted("Content-Length: {}\r\n", head.body_size);
  }
  text.append(head.keep_alive ? "\r\n" : "Connection: close\r\n\r\n").append(start);
  co_await write_body(text);
}

Task<> HttpConnection::write_body(std::string_view bytes) {
  while (!bytes.empty()) {
    ErrorCode error;
    const size_t count = co_await m_state->stream.next_layer().async_write_some(
        asio::buffer(bytes), asio::redirect_error(asio::use_awaitable, error));
    check(error);
    bytes.remove_prefix(count);
  }
}

Task<> HttpConnection::accept_websocket() {
  http::request<http::empty_body> request(http::verb::get, m_state->head.target, 11);
  for (const auto& [name, value] : m_state->head.headers) {
    request.set(name, value);
  }
  ErrorCode error;
  co_await m_state->stream.async_accept(request, asio::redirect_error(asio::use_awaitable, error));
  check(error);
}

Task<std::pair<unsigned, std::string>> HttpConnection::open_websocket(const HttpHead& request) {
  m_state->stream.set_option(websocket::stream_base::decorator(
      [headers = request.headers](websocket::request_type& upgrade) {
        for (const auto& [name, value] : headers) {
          upgrade.set(name, header_value(value));
        }
      }));
  websocket::response_type response;
  ErrorCode error;
  co_await m_state->stream.async_handshake(response, "localhost", request.target,
                                           asio::redirect_error(asio::use_awaitable, error));
  if (error != websocket::error::upgrade_declined) {
    check(error);
  }
  co_return std::pair(response.result_int(), response.body());
}

Task<std::optional<WebSocketMessage>> HttpConnection::receive() {
  auto& buffer = m_state->buffer;
  buffer.clear();
  ErrorCode error;
  co_await m_state->stream.async_read(buffer, asio::redirect_error(asio::use_awaitable, error));
  if (error) {
    co_return std::nullopt;
  }
  WebSocketMessage message;
  message.binary = m_state->stream.got_binary();
  message.data.assign(static_cast<const char*>(buffer.data().data()), buffer.size());
  co_return message;
}

Task<> HttpConnection::send_text(std::string_view text) {
  return m_state->send(text, false);
}

Task<> HttpConnection::send_binary(std::string_view bytes) {
  return m_state->send(bytes, true);
}

Task<> HttpConnection::send_close() {
  const Alarm patience(2s, [this] { close(); });
  ErrorCode ignored;
  co_await m_state->stream.async_close(websocket::close_code::normal,
                                       asio::redirect_error(asio::use_awaitable, ignored));
}

bool HttpConnection::peer_has_left() const {
  pollfd socket{m_state->stream.next_layer().native_handle(), POLLRDHUP, 0};
  return poll(&socket, 1, 0) > 0;
}

void HttpConnection::close() {
  ErrorCode ignored;
  m_state->stream.next_layer().close(ignored);
}

}  // namespace gpurun

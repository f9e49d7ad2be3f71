#include "server/api/call.hpp"

namespace gpurun {
namespace {

unsigned status_for(Problem problem) {
  switch (problem) {
    case Problem::invalid:
      return 400;
    case Problem::unauthorized:
      return 401;
    case Problem::forbidden:
      return 403;
    case Problem::not_found:
      return 404;
    case Problem::conflict:
    case Problem::missing_blobs:
    case Problem::login_needed:
    case Problem::outdated:
      return 409;
    case Problem::too_large:
      return 413;
    case Problem::refused:
      return 422;
    case Problem::unreachable:
    case Problem::disconnected:
      return 502;
    case Problem::system:
      break;
  }
  return 500;
}

/// Before the first `mark`, and after it.
std::pair<std::string_view, std::string_view> cut_at(std::string_view text, char mark) {
  const size_t place = text.find(mark);
  return {text.substr(0, place), place == std::string_view::npos ? "" : text.substr(place + 1)};
}

}  // namespace

Call::Call(std::shared_ptr<HttpConnection> connection, HttpHead head)
    : m_connection(std::move(connection)), m_head(std::move(head)) {
  const auto [path, query] = cut_at(m_head.target, '?');
  std::ranges::transform(words(path, "/"), std::back_inserter(m_segments), percent_decode);
  for (const auto& parameter : words(replace_all(std::string(query), "+", " "), "&")) {
    const auto [name, value] = cut_at(parameter, '=');
    m_query[percent_decode(name)] = percent_decode(value);
  }
}

void Call::require_owner(std::string_view why) const {
  if (gateway().member) {
    throw Error(Problem::forbidden, std::string(why));
  }
}

bool Call::matches(std::string_view pattern) {
  return std::ranges::equal(words(pattern, "/"), m_segments,
                            [this](const auto& wanted, const auto& given) {
                              if (wanted == "{}") {
                                m_subject = given;
                              }
                              return wanted == "{}" || wanted == given;
                            });
}

std::optional<std::string> Call::query(const std::string& name) const {
  const auto found = m_query.find(name);
  return found == m_query.end() ? std::nullopt : std::optional(found->second);
}

int64_t Call::number(const std::string& name, int64_t otherwise, int64_t least,
                     int64_t most) const {
  const auto text = query(name);
  const auto value = text ? parse_integer(*text) : otherwise;
  if (!value || *value < least || *value > most) {
    fail(Problem::invalid, "'{}' must be a number from {} to {}", name, least, most);
  }
  return *value;
}

bool Call::flag(const std::string& name, bool otherwise) const {
  const auto text = query(name);
  if (text && text != "true" && text != "false") {
    fail(Problem::invalid, "'{}' must be true or false", name);
  }
  return text ? text == "true" : otherwise;
}

HttpHead Call::response_head(unsigned status, uint64_t size) {
  m_listener(status);
  m_replied = true;
  m_keep_alive = m_head.keep_alive && m_connection->body_is_read();
  return {.status = status,
          .headers = {{"Cache-Control", "no-store"},
                      {"X-Content-Type-Options", "nosniff"},
                      {"Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'"}},
          .body_size = size,
          .keep_alive = m_keep_alive};
}

Task<> Call::reply_json(unsigned status, std::string json) {
  HttpHead head = response_head(status, json.size());
  if (!json.empty()) {
    head.headers["Content-Type"] = "application/json";
  }
  if (status == status_for(Problem::unauthorized)) {
    head.headers["WWW-Authenticate"] = "Bearer";
  }
  co_await m_connection->write_head(head, json);
}

Task<> Call::reply_error(ErrorReply error) {
  error.message = printable(error.message);
  return reply_json(status_for(error.error), to_json(error));
}

Task<> Call::reply_page(Environment headers, std::string_view body) {
  HttpHead head = response_head(static_cast<unsigned>(Status::ok), body.size());
  head.headers = std::move(headers);
  co_await m_connection->write_head(head, body);
}

Task<> Call::start_bytes(uint64_t size, std::string content_type) {
  HttpHead head = response_head(static_cast<unsigned>(Status::ok), size);
  head.headers["Content-Type"] = std::move(content_type);
  head.headers["Content-Disposition"] = "attachment";
  co_await m_connection->write_head(head, "");
}

Task<> Call::start_websocket() {
  if (!m_head.wants_websocket) {
    fail(Problem::invalid, "this is a WebSocket; connect with an Upgrade request");
  }
  m_listener(k_switching_protocols);
  m_replied = true;
  return m_connection->accept_websocket();
}

}  // namespace gpurun

// One request, as a route sees it.
#pragma once

#include "common/http.hpp"
#include "server/gateway.hpp"

namespace gpurun {

enum class Status : unsigned {
  ok = 200,
  created = 201,
  no_content = 204,
};

class Call {
 public:
  Call(std::shared_ptr<HttpConnection> connection, HttpHead head);

  /// Once the caller is admitted, and before any route sees the call.
  void serve_from(Gateway& gateway) { m_gateway = &gateway; }
  /// The caller's own.
  Gateway& gateway() const { return *m_gateway; }
  /// Throws Problem::forbidden, with that message, for a group's user.
  void require_owner(std::string_view why) const;

  const std::shared_ptr<HttpConnection>& connection() const { return m_connection; }
  const HttpHead& head() const { return m_head; }
  /// Without the query, which may hold a ticket.
  std::string path() const { return m_head.target.substr(0, m_head.target.find('?')); }

  /// Matches the path against a pattern whose `{}` stands for one segment, the subject.
  bool matches(std::string_view pattern);
  const std::string& subject() const { return m_subject; }

  std::optional<std::string> query(const std::string& name) const;
  int64_t number(const std::string& name, int64_t otherwise, int64_t least, int64_t most) const;
  bool flag(const std::string& name, bool otherwise) const;

  template <class Enum>
  std::optional<Enum> choice(const std::string& name) const {
    const auto text = query(name);
    if (text && !enum_named<Enum>(*text)) {
      fail(Problem::invalid, "'{}' is not a {}; use one of: {}", *text, name, enum_names<Enum>());
    }
    return text ? enum_named<Enum>(*text) : std::nullopt;
  }

  /// An empty body counts as `{}`.
  template <class T>
  Task<T> body() {
    const std::string text = co_await m_connection->read_body(k_max_request_size);
    co_return from_json<T>(text.empty() ? "{}" : text, UnknownKeys::reject);
  }

  template <class T>
  Task<> reply(const T& value, Status status = Status::ok) {
    if constexpr (requires { m_reply_id = value.id; }) {
      m_reply_id = value.id;
    }
    return reply_json(static_cast<unsigned>(status), to_json(value));
  }
  Task<> reply_nothing() { return reply_json(static_cast<unsigned>(Status::no_content), ""); }
  Task<> reply_error(ErrorReply error);
  /// One of the dashboard's files; its headers replace the usual ones.
  Task<> reply_page(Environment headers, std::string_view body);
  /// The route writes the body itself.
  Task<> start_bytes(uint64_t size, std::string content_type = "application/octet-stream");
  Task<> start_websocket();

  /// `listener` is given the status.
  void before_reply(std::function<void(unsigned)> listener) { m_listener = std::move(listener); }
  /// The `id` of what the reply holds, if it has one.
  const std::optional<std::string>& reply_id() const { return m_reply_id; }
  bool has_replied() const { return m_replied; }
  /// Whether the connection can take another request.
  bool keeps_connection() const { return m_keep_alive; }

 private:
  /// Above Linux's limit for a program's arguments, even when they are escaped.
  static constexpr size_t k_max_request_size = 16 * k_mib;

  Task<> reply_json(unsigned status, std::string json);
  HttpHead response_head(unsigned status, uint64_t size);

  Gateway* m_gateway = nullptr;
  std::shared_ptr<HttpConnection> m_connection;
  HttpHead m_head;
  Strings m_segments;
  Environment m_query;
  std::string m_subject;
  std::function<void(unsigned)> m_listener = [](unsigned /*status*/) {};
  std::optional<std::string> m_reply_id;
  bool m_replied = false;
  bool m_keep_alive = false;
};

struct Route {
  std::string_view method;
  std::string_view pattern;
  Task<> (*handle)(Call&);
};

// Together, all of openapi.yaml.
std::span<const Route> gateway_routes();
std::span<const Route> job_routes();
std::span<const Route> profile_routes();
std::span<const Route> result_routes();
std::span<const Route> site_routes();
std::span<const Route> tunnel_routes();
std::span<const Route> user_routes();

}  // namespace gpurun

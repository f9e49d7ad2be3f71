#include "client/gateway_client.hpp"

#include "client/console.hpp"
#include "client/gateway_start.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

constexpr size_t k_max_reply_size = 256 * k_mib;
constexpr int k_tries = 3;
constexpr Interval k_stop_limit = 20s;

/// With no message if it is not the gateway's.
ErrorReply read_refusal(const std::string& body) {
  try {
    return from_json<ErrorReply>(body);
  } catch (const Error&) {
    return {};
  }
}

[[noreturn]] void throw_refusal(unsigned status, const std::string& body) {
  ErrorReply reply = read_refusal(body);
  if (reply.message.empty()) {
    fail(status >= 500 ? Problem::disconnected : Problem::invalid,
         "something other than a gpurun gateway answered, with status {}; check the address of "
         "'gpurun login'",
         status);
  }
  if (reply.error == Problem::missing_blobs) {
    throw MissingBlobsError(std::move(reply));
  }
  throw Error(reply.error, printable(reply.message));
}

/// An outdated gateway stops after saying so. The next connection then starts this release's.
Task<bool> await_if_leaving(const HttpConnection& connection, const std::string& refusal) {
  if (read_refusal(refusal).error != Problem::outdated) {
    co_return false;
  }
  console().say(formatted("restarting your gateway as gpurun {}; jobs go on", own_version()));
  const Deadline deadline = Clock::now() + k_stop_limit;
  while (!connection.peer_has_left() && Clock::now() < deadline) {
    co_await sleep_for(5ms);
  }
  co_return true;
}

}  // namespace

std::string member_path(std::string_view collection, const std::string& member) {
  if (member.empty()) {
    fail(Problem::invalid,
         "an empty name or id names nothing; see 'gpurun ls' or 'gpurun site ls'");
  }
  return formatted("/v1/{}/{}", collection, percent_encode(member));
}

std::string job_path(const std::string& id) {
  return member_path("jobs", id);
}

std::string site_path(const std::string& name) {
  return member_path("sites", name);
}

std::string with_query(std::string path,
                       const std::map<std::string, std::optional<std::string>>& parameters) {
  for (const auto& [name, value] : parameters) {
    if (value) {
      path += formatted("{}{}={}", contains(path, "?") ? '&' : '?', name, percent_encode(*value));
    }
  }
  return path;
}

Task<std::unique_ptr<HttpConnection>> GatewayClient::connect() const {
  if (auto idle = std::move(m_idle); idle && !idle->peer_has_left()) {
    co_return idle;
  }
  auto connecting = m_remote ? m_remote->connect() : connect_or_start(m_home);
  co_return std::make_unique<HttpConnection>(co_await std::move(connecting));
}

void GatewayClient::add_own_headers(HttpHead& head) const {
  head.headers[std::string(k_version_header)] = own_version();
  if (m_remote) {
    lay_over(head.headers, m_remote->headers());
    return;
  }
  head.headers["Host"] = "localhost";
  if (const auto agent = own_variable("SSH_AUTH_SOCK")) {
    head.headers[std::string(k_ssh_agent_header)] = *agent;
  }
}

Task<> GatewayClient::send_head(HttpHead head, std::string_view start) {
  m_connection = co_await connect();
  add_own_headers(head);
  try {
    co_await m_connection->write_head(head, start);
  } catch (const Error&) {
    co_return;  // The gateway may have refused it early; its reply says why.
  }
}

Task<std::string> GatewayClient::read_reply() {
  auto connection = std::move(m_connection);
  const HttpHead head = co_await connection->read_response();
  std::string body = co_await connection->read_body(k_max_reply_size);
  if (head.status >= 300) {
    co_await await_if_leaving(*connection, body);
  }
  if (head.keep_alive) {
    m_idle = std::move(connection);
  }
  if (head.status >= 300) {
    throw_refusal(head.status, body);
  }
  co_return body;
}

Task<std::string> GatewayClient::request(std::string method, std::string target, std::string body,
                                         std::string idempotency_key) {
  HttpHead head{.method = std::move(method), .target = std::move(target), .body_size = body.size()};
  if (!idempotency_key.empty()) {
    head.headers[std::string(k_idempotency_header)] = idempotency_key;
  }
  const bool repeatable = head.method == "GET" || !idempotency_key.empty();
  for (int tries = 1;; ++tries) {
    co_await send_head(head, body);
    try {
      co_return co_await read_reply();
    } catch (const Error& error) {
      const bool again = error.problem() == Problem::outdated ||
                         (error.problem() == Problem::disconnected && repeatable);
      if (!again || tries == k_tries) {
        throw;
      }
    }
  }
}

Task<> GatewayClient::post_for_bytes(std::string target, const std::string& body,
                                     std::function<void(std::string_view)> take) {
  return stream_reply({.method = "POST", .target = std::move(target), .body_size = body.size()},
                      body, std::move(take));
}

Task<> GatewayClient::get_bytes(std::string target, std::function<void(std::string_view)> take) {
  return stream_reply({.method = "GET", .target = std::move(target)}, "", std::move(take));
}

Task<> GatewayClient::stream_reply(HttpHead request, std::string_view body,
                                   std::function<void(std::string_view)> take) {
  co_await send_head(std::move(request), body);
  auto connection = std::move(m_connection);
  const HttpHead head = co_await connection->read_response();
  if (head.status >= 300) {
    const std::string refusal = co_await connection->read_body(k_max_reply_size);
    throw_refusal(head.status, refusal);
  }
  for (bool more = true; more;) {
    const std::string part = co_await connection->read_body_part();
    take(part);
    more = !part.empty();
  }
  m_idle = std::move(connection);
}

Task<> GatewayClient::put_blob(Blob blob, std::function<std::string(uint64_t)> read) {
  HttpHead head{.method = "PUT", .target = "/v1/blobs/" + blob.sha256, .body_size = blob.size};
  co_await send_head(std::move(head), "");
  try {
    for (uint64_t offset = 0; offset < blob.size;) {
      const std::string piece = read(offset).substr(0, blob.size - offset);
      if (piece.empty()) {
        fail(Problem::invalid,
             "a file shrank while it was being sent; submit again once it is built");
      }
      co_await m_connection->write_body(piece);
      offset += piece.size();
    }
  } catch (const Error& error) {
    if (error.problem() != Problem::disconnected) {
      throw;
    }
  }
  co_await read_reply();
}

Task<> GatewayClient::hung_up() {
  m_connection = std::move(m_idle);
  try {
    co_await read_reply();
  } catch (const Error&) {
    co_return;
  }
}

Task<std::shared_ptr<HttpConnection>> GatewayClient::open_websocket(std::string target) const {
  HttpHead request{.target = std::move(target)};
  add_own_headers(request);
  for (int tries = 1;; ++tries) {
    const std::shared_ptr<HttpConnection> connection = co_await connect();
    const auto [status, body] = co_await connection->open_websocket(request);
    if (status == k_switching_protocols) {
      co_return connection;
    }
    const bool has_left = co_await await_if_leaving(*connection, body);
    if (!has_left || tries == k_tries) {
      throw_refusal(status, body);
    }
  }
}

}  // namespace gpurun

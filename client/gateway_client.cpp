#include "client/gateway_client.hpp"

#include "client/gateway_start.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

constexpr size_t k_max_reply_size = 256 * k_mib;
constexpr int k_tries = 3;

[[noreturn]] void throw_refusal(const std::string& body) {
  auto reply = from_json<ErrorReply>(body);
  if (reply.error == Problem::missing_blobs) {
    throw MissingBlobsError(std::move(reply));
  }
  throw Error(reply.error, reply.message);
}

std::string path_of(std::string_view collection, const std::string& member) {
  if (member.empty()) {
    fail(Problem::invalid,
         "an empty name or id names nothing; see 'gpurun ls' or 'gpurun site ls'");
  }
  return formatted("/v1/{}/{}", collection, percent_encode(member));
}

}  // namespace

std::string job_path(const std::string& id) {
  return path_of("jobs", id);
}

std::string site_path(const std::string& name) {
  return path_of("sites", name);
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

Task<> GatewayClient::send_head(HttpHead head, std::string_view start) {
  if (!m_connection || m_connection->peer_has_left()) {
    m_connection = std::make_unique<HttpConnection>(co_await connect_or_start(m_home));
  }
  if (const auto agent = own_variable("SSH_AUTH_SOCK")) {
    head.headers[std::string(k_ssh_agent_header)] = *agent;
  }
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
  if (head.keep_alive) {
    m_connection = std::move(connection);
  }
  if (head.status >= 300) {
    throw_refusal(body);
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
      if (error.problem() != Problem::disconnected || !repeatable || tries == k_tries) {
        throw;
      }
    }
  }
}

Task<> GatewayClient::post_for_bytes(std::string target, const std::string& body,
                                     std::function<void(std::string_view)> take) {
  HttpHead request{.method = "POST", .target = std::move(target), .body_size = body.size()};
  co_await send_head(std::move(request), body);
  auto connection = std::move(m_connection);
  const HttpHead head = co_await connection->read_response();
  if (head.status >= 300) {
    throw_refusal(co_await connection->read_body(k_max_reply_size));
  }
  for (bool more = true; more;) {
    const std::string part = co_await connection->read_body_part();
    take(part);
    more = !part.empty();
  }
  m_connection = std::move(connection);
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
  try {
    co_await read_reply();
  } catch (const Error&) {
    co_return;
  }
}

Task<std::shared_ptr<HttpConnection>> GatewayClient::open_websocket(std::string target) const {
  const auto connection = std::make_shared<HttpConnection>(co_await connect_or_start(m_home));
  const auto [status, body] = co_await connection->open_websocket(target);
  if (status != k_switching_protocols) {
    throw_refusal(body);
  }
  co_return connection;
}

}  // namespace gpurun

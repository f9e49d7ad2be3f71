// The API, as the client uses it. A refusal comes as an Error with the gateway's own message.
#pragma once

#include "client/gateway_login.hpp"
#include "common/http.hpp"
#include "schema/api.hpp"
#include "schema/group.hpp"
#include "schema/json.hpp"

namespace gpurun {

/// The refusal that lists what to upload.
class MissingBlobsError : public Error {
 public:
  explicit MissingBlobsError(ErrorReply reply)
      : Error(reply.error, reply.message),
        m_blobs(std::make_shared<Strings>(std::move(reply.missing_blobs))) {}
  const Strings& blobs() const { return *m_blobs; }

 private:
  std::shared_ptr<const Strings> m_blobs;
};

/// One request at a time.
class GatewayClient {
 public:
  /// For the group's gateway after `gpurun login`, and else for the user's own.
  GatewayClient() : m_remote(RemoteGateway::of(m_home)) {}
  /// Null stands for the user's own.
  explicit GatewayClient(std::shared_ptr<RemoteGateway> remote) : m_remote(std::move(remote)) {}

  template <class Reply>
  Task<Reply> get(std::string target) {
    return typed<Reply>(request("GET", std::move(target), ""));
  }

  /// With a key, the request takes effect once, so it is repeated if the gateway dies under it.
  template <class Reply, class Body>
  Task<Reply> post(std::string target, const Body& body, std::string idempotency_key = {}) {
    return typed<Reply>(
        request("POST", std::move(target), to_json(body), std::move(idempotency_key)));
  }

  /// Returns the reply's body.
  Task<std::string> request(std::string method, std::string target, std::string body,
                            std::string idempotency_key = {});

  /// Gives `take` the reply's body as it comes, and at least once.
  Task<> post_for_bytes(std::string target, const std::string& body,
                        std::function<void(std::string_view)> take);
  Task<> get_bytes(std::string target, std::function<void(std::string_view)> take);

  /// `read` gives the blob's next piece, from an offset.
  Task<> put_blob(Blob blob, std::function<std::string(uint64_t)> read);

  /// Takes over the connection of the last request, which saves a remote gateway's handshakes.
  Task<std::shared_ptr<HttpConnection>> open_websocket(std::string target) const;

  /// Until the gateway has closed the connection of the last request.
  Task<> hung_up();

  const Home& home() const { return m_home; }
  bool is_remote() const { return m_remote != nullptr; }
  const std::shared_ptr<RemoteGateway>& remote() const { return m_remote; }

 private:
  template <class Reply>
  static Task<Reply> typed(Task<std::string> json) {
    co_return from_json<Reply>(co_await std::move(json));
  }

  /// The idle one, if it is still open.
  Task<std::unique_ptr<HttpConnection>> connect() const;
  void add_own_headers(HttpHead& head) const;
  Task<> stream_reply(HttpHead request, std::string_view body,
                      std::function<void(std::string_view)> take);
  Task<> send_head(HttpHead head, std::string_view start);
  Task<std::string> read_reply();

  Home m_home = Home::locate();
  std::shared_ptr<RemoteGateway> m_remote;
  /// Of the request that is under way.
  std::unique_ptr<HttpConnection> m_connection;
  mutable std::unique_ptr<HttpConnection> m_idle;
};

std::string member_path(std::string_view collection, const std::string& member);
std::string job_path(const std::string& id);
std::string site_path(const std::string& name);
/// With the parameters that are set.
std::string with_query(std::string path,
                       const std::map<std::string, std::optional<std::string>>& parameters);

}  // namespace gpurun

// Requests to a relay, and its records coming back. One link carries all of a site's jobs.
#pragma once

#include "common/tunnels.hpp"
#include "schema/link.hpp"
#include "server/link/transport.hpp"

namespace gpurun {

class Link : public std::enable_shared_from_this<Link> {
 public:
  /// The relay is ready at the other end of `transport`.
  explicit Link(std::unique_ptr<Transport> transport);

  /// Until the link breaks; returns why. Nothing is received unless this is running.
  Task<std::string> run();
  void close() { m_channel->close(); }
  bool is_open() const { return m_channel->is_open(); }
  void throw_if_closed() const;

  /// A request that has been sent. Several may be under way; the relay starts them in order.
  struct Call;

  template <class Request>
  std::shared_ptr<Call> send(const Request& request, std::string_view body = {}) {
    return send_frame({Request::k_kind, 0, to_json(request), body});
  }
  std::shared_ptr<Call> send_frame(Frame frame);

  /// Throws what the relay threw, or Problem::disconnected.
  Task<> await_reply(std::shared_ptr<Call> call);
  Task<std::string> body_of_reply(std::shared_ptr<Call> call);

  template <class Request>
  Task<typename Request::Reply> call(const Request& request, std::string_view body = {}) {
    return typed<typename Request::Reply>(reply_to(send(request, body)));
  }

  /// For messages that have no reply.
  template <class Message>
  void tell(const Message& message, std::string_view body = {}) {
    m_channel->send(make_frame(message, body));
  }

  Task<CommandResult> execute(Strings command) { return call(Execute{std::move(command)}); }

  /// `take` gets the frames of that allocation's journal, in order.
  void subscribe(const std::string& folder, std::function<void(std::string_view)> take);
  void unsubscribe(const std::string& folder) { m_subscribers.erase(folder); }

  /// With its number, for an OpenTunnel.
  std::pair<uint32_t, std::shared_ptr<Stream>> new_tunnel();

 private:
  template <class Reply>
  static Task<Reply> typed(Task<std::string> json) {
    co_return from_json<Reply>(co_await std::move(json));
  }

  Task<std::string> reply_to(std::shared_ptr<Call> call);
  void receive(const Frame& frame);
  Task<> keep_alive();

  std::unique_ptr<Transport> m_transport;
  std::shared_ptr<Channel> m_channel;
  Tunnels m_tunnels{m_channel};
  uint32_t m_last_call = 0;
  std::map<uint32_t, std::shared_ptr<Call>> m_calls;
  std::map<std::string, std::function<void(std::string_view)>> m_subscribers;
  int m_silent_beats = 0;
  Event m_closed;
};

}  // namespace gpurun

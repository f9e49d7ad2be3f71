#include "server/link/link.hpp"

#include "server/log.hpp"

namespace gpurun {
namespace {

// A minute of silence ends a link. Less would cost a new login whenever a file server stalls.
constexpr Interval k_beat = 15s;
constexpr int k_max_silent_beats = 4;

}  // namespace

struct Link::Call {
  std::optional<std::string> reply;
  std::string body;
  std::optional<Failure> failure;
  Event answered;
};

Link::Link(std::unique_ptr<Transport> transport)
    : m_transport(std::move(transport)),
      m_channel(std::make_shared<Channel>(m_transport->stream())) {}

Task<std::string> Link::run() {
  spawn(keep_alive(), shared_from_this());
  std::string why;
  try {
    const std::function<void(const Frame&)> take = [this](const Frame& frame) { receive(frame); };
    co_await m_channel->receive_all(take);
  } catch (const std::exception& error) {
    why = error.what();
  }
  m_closed.notify();
  m_tunnels.end_all();
  for (const auto& [number, call] : std::exchange(m_calls, {})) {
    call->answered.notify();
  }
  const Error end = co_await m_transport->explain_end();
  m_transport.reset();
  if (m_silent_beats > k_max_silent_beats) {
    why = "the login node has stopped answering";
  }
  co_return why.empty() ? end.what() : why;
}

Task<> Link::keep_alive() {
  while (is_open()) {
    co_await m_closed.wait(Clock::now() + k_beat);
    if (++m_silent_beats > k_max_silent_beats) {
      close();
    }
    send(Ping{});
  }
}

void Link::receive(const Frame& frame) {
  m_silent_beats = 0;
  if (m_tunnels.take(frame)) {
    return;
  }
  if (frame.kind == FrameKind::records) {
    if (const auto found = m_subscribers.find(frame.as<Records>().folder);
        found != m_subscribers.end()) {
      found->second(frame.body);
    }
  } else if (const auto call = m_calls.extract(frame.call)) {
    if (frame.kind == FrameKind::reply) {
      call.mapped()->reply = frame.json();
      call.mapped()->body = frame.body;
    } else {
      call.mapped()->failure = frame.as<Failure>();
    }
    call.mapped()->answered.notify();
  } else {
    log::warning("the relay says: {}", frame.as<Failure>().message);
  }
}

void Link::throw_if_closed() const {
  if (!is_open()) {
    fail(Problem::disconnected, "the link to the site broke; try again");
  }
}

std::shared_ptr<Link::Call> Link::send_frame(Frame frame) {
  frame.call = ++m_last_call;
  m_channel->send(encode_frame(frame));
  return m_calls[m_last_call] = std::make_shared<Call>();
}

Task<std::string> Link::reply_to(std::shared_ptr<Call> call) {
  co_await await_reply(call);
  co_return *call->reply;
}

Task<std::string> Link::body_of_reply(std::shared_ptr<Call> call) {
  co_await await_reply(call);
  co_return std::move(call->body);
}

Task<> Link::await_reply(std::shared_ptr<Call> call) {
  while (!call->reply) {
    if (call->failure) {
      throw Error(call->failure->problem, call->failure->message);
    }
    throw_if_closed();
    co_await call->answered.wait();
  }
}

std::pair<uint32_t, std::shared_ptr<Stream>> Link::new_tunnel() {
  ++m_last_call;
  return {m_last_call, m_tunnels.open(m_last_call)};
}

void Link::subscribe(const std::string& folder, std::function<void(std::string_view)> take) {
  m_subscribers[folder] = std::move(take);
}

}  // namespace gpurun

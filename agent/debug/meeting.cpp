#include "agent/debug/meeting.hpp"

#include <unistd.h>

#include "common/socket.hpp"

namespace gpurun {
namespace {

constexpr Interval k_tunnel_patience = 1min;

class Meeting final : public AwaitedStream {
 public:
  explicit Meeting(Path place) : m_place(std::move(place)), m_listener(listen_unix(m_place)) {}

 private:
  Task<std::shared_ptr<Stream>> await_peer() override {
    Fd socket = co_await accept_one(m_listener);
    co_return socket ? std::make_shared<AsyncFd>(std::move(socket)) : nullptr;
  }

  void stop_waiting() override {
    if (m_listener.get() >= 0) {
      unlink(m_place.c_str());
      m_listener.close();
    }
  }

  Path m_place;
  AsyncFd m_listener;
};

}  // namespace

Path meeting_place(const AllocationFolder& allocation, const std::string& name) {
  return allocation.path() / (name + ".socket");
}

std::shared_ptr<Stream> await_gdbserver(const Path& place) {
  return std::make_shared<Meeting>(place);
}

Task<Fd> meet_tunnel(Path place) {
  const Deadline deadline = Clock::now() + k_tunnel_patience;
  while (Clock::now() < deadline) {
    if (Fd socket = connect_unix(place)) {
      co_return socket;
    }
    co_await sleep_for(10ms);
  }
  fail(Problem::disconnected,
       "no tunnel to a debugger has turned up; start a new 'gpurun debug', or log in again");
}

}  // namespace gpurun

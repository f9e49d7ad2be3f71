#include "agent/relay/relayed_allocation.hpp"

#include "common/files.hpp"

namespace gpurun {
namespace {

Task<> forward_records(std::shared_ptr<Exchange> exchange, std::shared_ptr<Channel> gateway,
                       std::string folder) {
  const Records message{std::move(folder)};
  while (true) {
    const std::string frames = co_await exchange->receive();
    if (frames.empty()) {
      co_return;
    }
    gateway->send(make_frame(message, frames));
    co_await gateway->drained();
    co_await yield();
  }
}

}  // namespace

RelayedAllocation::RelayedAllocation(const OpenAllocation& request, std::string_view orders,
                                     std::shared_ptr<Channel> gateway, DirectListener* listener)
    : m_folder(request.folder), m_listener(listener) {
  refresh_folder(m_folder.site().allocations());
  if (request.create) {
    make_folders(m_folder.inputs());
  } else if (!file_exists(m_folder.path())) {
    if (errno != ENOENT) {
      fail_errno("cannot reach {}", m_folder.path());
    }
    fail(Problem::not_found, "the folder {} has vanished", m_folder.path());
  }
  m_exchange = std::make_shared<Exchange>(m_folder.new_inbox());
  m_exchange->follow(m_folder.records(), request.offset);
  const Dial dial = listener != nullptr ? listener->admit(m_folder.name(), m_exchange) : Dial{};
  m_exchange->send(make_frame(dial).append(orders));
  spawn(forward_records(m_exchange, std::move(gateway), request.folder));
}

RelayedAllocation::~RelayedAllocation() {
  m_exchange->close();
  if (m_listener != nullptr) {
    m_listener->dismiss(m_folder.name());
  }
}

}  // namespace gpurun

#include "agent/relay/relayed_allocation.hpp"

#include <fcntl.h>

#include "common/files.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

/// After a new link, a runner takes some seconds to find the new inbox and dial.
constexpr Interval k_direct_patience = 8s;
constexpr Interval k_dial_back_patience = 15s;

Task<> forward_records(std::shared_ptr<Exchange> exchange, std::shared_ptr<Channel> gateway,
                       std::string folder, Event spoke) {
  const Records message{std::move(folder)};
  while (true) {
    const std::string frames = co_await exchange->receive();
    if (frames.empty()) {
      co_return;
    }
    gateway->send(make_frame(message, frames));
    spoke.notify();
    co_await gateway->drained();
    co_await yield();
  }
}

Task<> notify_at_end(Process process, Event ended) {
  co_await process.wait();
  ended.notify();
}

}  // namespace

RelayedAllocation::RelayedAllocation(const OpenAllocation& request, std::string_view orders,
                                     std::shared_ptr<Channel> gateway, DirectListener* listener)
    : m_folder(request.folder), m_listener(listener) {
  refresh_folder(m_folder.site().allocations());
  if (request.create) {
    make_folders(m_folder.path());
  } else if (!file_exists(m_folder.path())) {
    if (errno != ENOENT) {
      fail_errno("cannot reach {}", m_folder.path());
    }
    fail(Problem::not_found, "the folder {} has vanished", m_folder.path());
  }
  m_exchange = std::make_shared<Exchange>(m_folder.new_inbox());
  m_exchange->follow(m_folder.records(), request.offset);
  const Dial dial =
      listener == nullptr
          ? Dial{}
          : listener->admit(m_folder.name(), std::bind_front(&Exchange::offer, m_exchange));
  m_exchange->send(make_frame(dial).append(orders));
  spawn(forward_records(m_exchange, std::move(gateway), request.folder, m_changed));
}

Task<CommandResult> RelayedAllocation::launch(Command command, std::string script) {
  // Copies, since the allocation may be closed while this waits.
  const AllocationFolder folder = m_folder;
  const auto exchange = m_exchange;
  const Event changed = m_changed;
  // With files for its streams, the launcher outlives the relay.
  const Path script_file = folder.path() / "script";
  write_file(script_file, script, k_private_file, Durability::cached);
  const Fd log = open_file(folder.site().log_of(folder.path()), O_WRONLY | O_CREAT | O_APPEND);
  const Process launcher(command, {open_file(script_file, O_RDONLY).get(), log.get(), log.get()});
  spawn(notify_at_end(launcher, changed));
  while (!launcher.status() && exchange->received() == 0) {
    co_await changed.wait();
  }
  CommandResult result;
  if (exchange->received() == 0 && !file_exists(folder.records())) {
    result.status = launcher.status()->as_in_shell();
    result.err = folder.log();
    remove_tree(folder.site().log_of(folder.path()));
  }
  co_return result;
}

Task<std::shared_ptr<Stream>> RelayedAllocation::dial_tunnel(DialTunnel order) {
  // Copies, since the allocation may be closed while this waits.
  const std::string name = m_folder.name();
  const auto exchange = m_exchange;
  DirectListener* const listener = m_listener;
  const Deadline deadline = Clock::now() + k_direct_patience;
  while (listener != nullptr && !exchange->is_direct() && Clock::now() < deadline) {
    co_await sleep_for(20ms);
  }
  std::shared_ptr<Stream> connection;
  if (const auto address = exchange->is_direct() ? listener->address_used_by(name) : std::nullopt) {
    Event came;
    order.identity = "tunnel-" + random_hex(8);
    order.dial = listener->admit(order.identity, [&](std::shared_ptr<Stream> stream) {
      connection = std::move(stream);
      came.notify();
    });
    const Finally dismiss([&] { listener->dismiss(order.identity); });
    order.dial.addresses = {*address};
    exchange->send(make_frame(order));
    co_await came.wait(Clock::now() + k_dial_back_patience);
  }
  if (!connection) {
    fail(Problem::unreachable, "this needs the direct connection, and the node cannot dial {}; {}",
         host_name(), k_without_tunnels);
  }
  co_await read_line(*connection);
  co_return connection;
}

RelayedAllocation::~RelayedAllocation() {
  m_exchange->close();
  if (m_listener != nullptr) {
    m_listener->dismiss(m_folder.name());
  }
}

}  // namespace gpurun

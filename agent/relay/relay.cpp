#include "agent/relay/relay.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "agent/login_shell.hpp"
#include "agent/relay/blob_cache.hpp"
#include "agent/relay/relayed_allocation.hpp"
#include "agent/relay/site_folder.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

/// Long enough for a laptop's nap to need no new login. The gateway pings far more often.
constexpr Interval k_silence_limit = 15min;
constexpr Interval k_command_limit = 2min;
constexpr size_t k_log_tail = 4 * k_kib;

/// Without what would translate, filter or reshape a scheduler command's answer. A forwarded LANG
/// can even make qsub fail.
Environment for_scheduler(Environment environment) {
  std::erase_if(environment, [](const auto& entry) {
    const std::string& name = entry.first;
    return name == "LANG" || name == "LANGUAGE" || name == "SLURM_TIME_FORMAT" ||
           std::ranges::any_of(std::array{"LC_", "SQUEUE_", "SINFO_", "SCANCEL_", "SACCT_"},
                               [&](const char* prefix) { return name.starts_with(prefix); });
  });
  return environment;
}

class Relay {
 public:
  explicit Relay(std::shared_ptr<Channel> gateway) : m_gateway(std::move(gateway)) {}

  void dispatch(const Frame& frame) {
    m_silence.emplace(k_silence_limit, [this] { m_gateway->close(); });
    const bool known = take<Ping>(frame) || take<Hello>(frame) || take<Execute>(frame) ||
                       take<OpenAllocation>(frame) || take<BlobChunk>(frame) ||
                       take<SubmitAllocation>(frame) || take<PostOrders>(frame) ||
                       take<TrimJournal>(frame) || take<ClaimAllocation>(frame) ||
                       take<CloseAllocation>(frame) || take<RemoveFiles>(frame);
    if (!known) {
      fail(Problem::invalid, "the gateway sent a frame of an unknown kind");
    }
  }

  /// Removes half-written files.
  void abandon_uploads() {
    for (const auto& [folder, allocation] : m_allocations) {
      m_blobs.value().abandon(folder);
    }
  }

 private:
  /// Requests start in the order of their arrival, and most end before the next one starts.
  template <class Request>
  bool take(const Frame& frame) {
    if (frame.kind == Request::k_kind) {
      spawn(answer(frame.as<Request>(), std::string(frame.body), frame.call));
    }
    return frame.kind == Request::k_kind;
  }

  template <class Request>
  Task<> answer(Request request, std::string body, uint32_t call) {
    try {
      const auto reply = co_await handle(request, body);
      if (call != 0) {
        m_gateway->send(encode_frame({FrameKind::reply, call, to_json(reply), {}}));
      }
    } catch (const std::exception& error) {
      m_gateway->send(make_frame(Failure{problem_of(error), error.what()}, {}, call));
    }
  }

  static Task<Done> handle(const Ping& /*request*/, std::string_view /*body*/) { co_return Done(); }

  Task<Welcome> handle(const Hello& hello, std::string_view /*body*/) {
    Environment environment = current_environment();
    if (!hello.local) {
      LoginShell shell(own_variable("SHELL").value_or("/bin/sh"));
      co_await shell.run("");
      environment = shell.environment();
    }
    const Welcome welcome = prepare_site_folder(hello, environment);
    m_environment = for_scheduler(environment);
    m_root = welcome.root;
    m_agent = welcome.agent_prefix + welcome.architecture;
    m_blobs.emplace(SiteLayout{m_root}.blobs());
    if (hello.direct) {
      m_listener.emplace(hello.local ? Reach::loopback : Reach::everywhere);
    }
    co_return welcome;
  }

  Task<CommandResult> handle(const Execute& request, std::string_view input) {
    const Command command{.argv = request.command, .environment = m_environment, .folder = m_root};
    co_return co_await capture(command, std::string(input), k_command_limit);
  }

  Task<MissingBlobs> handle(const OpenAllocation& request, std::string_view orders) {
    if (request.create && !(file_exists(m_agent) && file_exists(SiteLayout{m_root}.blobs()))) {
      m_gateway->close();  // Purged, as scratch folders are. The next link sets it all up again.
      co_return MissingBlobs();
    }
    if (m_allocations.contains(request.folder)) {
      exchange_of(request.folder)->send(orders);
    } else {
      m_allocations[request.folder] = std::make_unique<RelayedAllocation>(
          request, orders, m_gateway, m_listener ? &*m_listener : nullptr);
    }
    MissingBlobs missing;
    for (const Blob& blob : request.blobs) {
      if (m_blobs.value().expect(blob, request.folder)) {
        missing.blobs.push_back(blob);
      }
    }
    co_return missing;
  }

  Task<Done> handle(const BlobChunk& chunk, std::string_view bytes) {
    m_blobs.value().add_chunk(chunk.blob, bytes);
    co_return Done();
  }

  Task<CommandResult> handle(const SubmitAllocation& request, std::string_view /*body*/) {
    const auto exchange = exchange_of(request.folder);
    for (const Blob& blob : request.blobs) {
      const Path pin = AllocationFolder(request.folder).input(blob);
      co_await m_blobs.value().pin(blob, pin);
    }
    co_await exchange->synced();
    if (const auto failure = exchange->failure()) {
      throw Error(Problem::system, *failure);
    }
    const Execute submit{request.submission.command};
    co_return co_await handle(submit, request.submission.script);
  }

  Task<Done> handle(const PostOrders& request, std::string_view orders) {
    exchange_of(request.folder)->send(orders);
    co_return Done();
  }

  static Task<Done> handle(const TrimJournal& request, std::string_view /*body*/) {
    trim_journal(AllocationFolder(request.folder).records(), request.offset);
    co_return Done();
  }

  static Task<ClaimResult> handle(const ClaimAllocation& request, std::string_view /*body*/) {
    const AllocationFolder folder(request.folder);
    ClaimResult result{.won = folder.withdraw()};
    refresh_folder(folder.site().logs());
    if (const Fd log = try_open_file(folder.site().log_of(folder.path()), O_RDONLY)) {
      const uint64_t size = size_of(log.get());
      result.log = read_at(log.get(), size - std::min(size, k_log_tail), k_log_tail);
    }
    co_return result;
  }

  Task<Done> handle(const CloseAllocation& request, std::string_view /*body*/) {
    m_allocations.erase(request.folder);
    m_blobs.value().abandon(request.folder);
    const std::function<void()> remove = [&] { AllocationFolder(request.folder).remove(); };
    co_await offload(remove);
    co_return Done();
  }

  Task<Done> handle(const RemoveFiles& request, std::string_view /*body*/) {
    for (const auto& sha256 : request.blobs) {
      m_blobs.value().remove(sha256);
    }
    if (request.job_folder) {
      const std::function<void()> remove = [&] { remove_tree(*request.job_folder); };
      co_await offload(remove);
    }
    co_return Done();
  }

  std::shared_ptr<Exchange> exchange_of(const std::string& folder) const {
    const auto found = m_allocations.find(folder);
    if (found == m_allocations.end()) {
      fail(Problem::not_found, "the allocation {} is not open", folder);
    }
    return found->second->exchange();
  }

  std::shared_ptr<Channel> m_gateway;
  std::optional<Alarm> m_silence;
  Environment m_environment;
  Path m_root;
  Path m_agent;
  std::optional<BlobCache> m_blobs;
  std::optional<DirectListener> m_listener;
  std::map<std::string, std::unique_ptr<RelayedAllocation>> m_allocations;
};

}  // namespace

Task<int> run_relay() {
  raise_descriptor_limit();
  write_all(STDOUT_FILENO, formatted("\n{}ready\n", k_link_marker), "the link");
  const auto gateway = std::make_shared<Channel>(
      std::make_shared<PipePair>(duplicate(STDIN_FILENO), duplicate(STDOUT_FILENO)));
  // Requests may still be under way when the link ends, so the relay lives as long as the process.
  static auto* const relay = new Relay(gateway);
  const std::function<void(const Frame&)> dispatch = [](const Frame& frame) {
    relay->dispatch(frame);
  };
  co_await gateway->receive_all(dispatch);
  relay->abandon_uploads();
  co_return 0;
}

}  // namespace gpurun

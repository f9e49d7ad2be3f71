#include "agent/relay/relay.hpp"

#include <malloc.h>
#include <unistd.h>

#include "agent/login_shell.hpp"
#include "agent/relay/relayed_allocation.hpp"
#include "agent/relay/site_folder.hpp"
#include "agent/workspace/results.hpp"
#include "common/files.hpp"
#include "common/system.hpp"
#include "common/transfer/blob_cache.hpp"
#include "common/tunnels.hpp"

namespace gpurun {
namespace {

/// Long enough for a laptop's nap to need no new login. The gateway pings far more often.
constexpr Interval k_silence_limit = 15min;
constexpr Interval k_command_limit = 2min;

/// Without what would translate, filter or reshape a scheduler command's answer. A forwarded LANG
/// can even make qsub fail.
Environment for_scheduler(Environment environment) {
  std::erase_if(environment, [](const auto& entry) {
    const std::string& name = entry.first;
    return name == "LANG" || name == "LANGUAGE" || name == "SLURM_TIME_FORMAT" ||
           name == "SBATCH_WAIT" || name == "SBATCH_ARRAY_INX" || name == "SBATCH_ERROR" ||
           std::ranges::any_of(
               std::array{"LC_", "SQUEUE_", "SINFO_", "SCANCEL_", "SACCT_", "SBATCH_GPUS"},
               [&](const char* prefix) { return name.starts_with(prefix); });
  });
  return environment;
}

class Relay {
 public:
  explicit Relay(std::shared_ptr<Channel> gateway)
      : m_gateway(std::move(gateway)), m_tunnels(m_gateway) {}

  void dispatch(const Frame& frame) {
    m_silence.emplace(k_silence_limit, [this] { m_gateway->close(); });
    if (frame.kind == FrameKind::blob_piece || frame.kind == FrameKind::blob_batch) {
      spawn(answer(BlobFrame{frame.kind, std::string(frame.message)}, std::string(frame.body),
                   frame.call));
      return;
    }
    const bool known = m_tunnels.take(frame) || take<OpenTunnel>(frame) || take<Ping>(frame) ||
                       take<Hello>(frame) || take<Execute>(frame) || take<OpenAllocation>(frame) ||
                       take<SubmitAllocation>(frame) || take<PostOrders>(frame) ||
                       take<TrimJournal>(frame) || take<ClaimAllocation>(frame) ||
                       take<CloseAllocation>(frame) || take<FindBlobs>(frame) ||
                       take<TrimCache>(frame) || take<ListResults>(frame) ||
                       take<ReadResult>(frame) || take<RemoveFiles>(frame);
    if (!known) {
      fail(Problem::invalid, "the gateway sent a frame of an unknown kind");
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

  /// A handler is given the request's body, and may leave the reply's in its place.
  template <class Request>
  Task<> answer(Request request, std::string body, uint32_t call) {
    try {
      const auto reply = co_await handle(request, body);
      if (call != 0) {
        const bool has_body = std::same_as<Request, ReadResult>;
        m_gateway->send(encode_frame(
            {FrameKind::reply, call, to_json(reply), has_body ? body : std::string_view()}));
      }
    } catch (const std::exception& error) {
      m_gateway->send(make_frame(Failure{problem_of(error), error.what()}, {}, call));
    }
  }

  /// A BlobPiece or a BlobBatch, which the cache reads itself.
  struct BlobFrame {
    FrameKind kind = FrameKind::none;
    std::string message;
  };

  /// On the loop, so that a SubmitAllocation right behind it finds it stored.
  Task<Done> handle(const BlobFrame& frame, std::string_view body) {
    m_blobs.value().take({frame.kind, 0, frame.message, body});
    co_return Done();
  }

  static Task<Done> handle(const Ping& /*request*/, std::string_view /*body*/) { co_return Done(); }

  Task<Welcome> handle(const Hello& hello, std::string_view /*body*/) {
    Environment environment = current_environment();
    if (!hello.local) {
      LoginShell shell(own_variable("SHELL").value_or("/bin/sh"));
      co_await shell.run("");
      environment = shell.environment();
      environment.erase("CUDA_VISIBLE_DEVICES");  // Under qsub -V, it would pass for a grant.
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

  Task<Done> handle(const OpenAllocation& request, std::string_view orders) {
    if (request.create && !(file_exists(m_agent) && file_exists(SiteLayout{m_root}.blobs()))) {
      m_gateway->close();  // Purged, as scratch folders are. The next link sets it all up again.
    } else if (m_allocations.contains(request.folder)) {
      allocation_at(request.folder).exchange()->send(orders);
    } else {
      m_allocations[request.folder] = std::make_unique<RelayedAllocation>(
          request, orders, m_gateway, m_listener ? &*m_listener : nullptr);
    }
    co_return Done();
  }

  Task<CommandResult> handle(const SubmitAllocation& request, std::string_view /*body*/) {
    if (!m_blobs.value().find({request.blobs}).blobs.empty()) {
      fail(Problem::missing_blobs, "some of the job's files have vanished from {}",
           SiteLayout{m_root}.blobs());
    }
    m_blobs->touch(request.blobs);
    co_await orders_stored(request.folder);
    if (request.launch) {
      const Command command{
          .argv = request.submission.command, .environment = m_environment, .folder = m_root};
      co_return co_await allocation_at(request.folder).launch(command, request.submission.script);
    }
    const Execute submit{request.submission.command};
    co_return co_await handle(submit, request.submission.script);
  }

  Task<Done> handle(const PostOrders& request, std::string_view orders) {
    allocation_at(request.folder).exchange()->send(orders);
    allocation_at(request.folder).exchange()->expect_frames(1s);
    if (request.confirm) {
      co_await orders_stored(request.folder);
    }
    co_return Done();
  }

  Task<Done> handle(const OpenTunnel& request, std::string_view /*body*/) {
    const auto tunnel = m_tunnels.open(request.number);
    const auto runner = co_await allocation_at(request.folder).dial_tunnel(request.order);
    spawn(join_streams(tunnel, runner));
    co_return Done();
  }

  Task<> orders_stored(const std::string& folder) {
    const auto exchange = allocation_at(folder).exchange();
    co_await exchange->synced();
    if (const auto failure = exchange->failure()) {
      throw Error(Problem::system, *failure);
    }
  }

  Task<MissingBlobs> handle(const FindBlobs& request, std::string_view /*body*/) {
    MissingBlobs missing;
    const std::function<void()> find = [&] { missing = m_blobs.value().find(request); };
    co_await offload(find);
    co_return missing;
  }

  Task<DroppedBlobs> handle(const TrimCache& request, std::string_view /*body*/) {
    DroppedBlobs dropped;
    const std::function<void()> trim = [&] {
      dropped.hashes = m_blobs.value().trim(request.limit.bytes, [&] {
        return std::set(request.needed.begin(), request.needed.end());
      });
    };
    co_await offload(trim);
    malloc_trim(0);  // The listing of a large cache would stay resident on a shared login node.
    co_return dropped;
  }

  static Task<ResultListing> handle(const ListResults& request, std::string_view /*body*/) {
    Results results;
    const std::function<void()> list = [&] {
      results = results_so_far(request.job_folder).value_or(Results());
    };
    co_await offload(list);
    ResultListing listing{std::move(results.files), results.has_more};
    co_return listing;
  }

  static Task<Done> handle(const ReadResult& request, std::string& reply_body) {
    const Deadline deadline = Clock::now() + request.patience.value_or(0s);
    while (true) {
      if (auto bytes =
              read_result(request.job_folder, request.file, request.offset,
                          std::min(request.count, k_chunk_size), request.patience.has_value())) {
        reply_body = std::move(*bytes);
        co_return Done();
      }
      if (Clock::now() > deadline) {
        fail(Problem::not_found, "{} is gone, or has changed since the job ended",
             Path(request.job_folder) / request.file.path);
      }
      co_await sleep_for(k_late_file_poll);
    }
  }

  static Task<Done> handle(const TrimJournal& request, std::string_view /*body*/) {
    const std::function<void()> trim = [&] {
      const AllocationFolder folder(request.folder);
      trim_journal(folder.records(), request.offset);
      std::ranges::for_each(request.settled,
                            std::bind_front(&AllocationFolder::drop_claim, folder));
    };
    co_await offload(trim);
    co_return Done();
  }

  static Task<ClaimResult> handle(const ClaimAllocation& request, std::string_view /*body*/) {
    const AllocationFolder folder(request.folder);
    ClaimResult result{folder.withdraw(request.job), folder.log()};
    co_return result;
  }

  Task<Done> handle(const CloseAllocation& request, std::string_view /*body*/) {
    m_allocations.erase(request.folder);
    const std::function<void()> remove = [&] { AllocationFolder(request.folder).remove(); };
    co_await offload(remove);
    co_return Done();
  }

  Task<Done> handle(const RemoveFiles& request, std::string_view /*body*/) {
    const std::function<void()> remove = [&] {
      m_blobs.value().remove(request.blobs);
      if (request.job_folder) {
        remove_tree(*request.job_folder);
        remove_tree(mark_path(*request.job_folder));
      }
    };
    co_await offload(remove);
    co_return Done();
  }

  RelayedAllocation& allocation_at(const std::string& folder) const {
    const auto found = m_allocations.find(folder);
    if (found == m_allocations.end()) {
      fail(Problem::conflict, "the allocation {} is not open", folder);
    }
    return *found->second;
  }

  std::shared_ptr<Channel> m_gateway;
  Tunnels m_tunnels;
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
  co_return 0;
}

}  // namespace gpurun

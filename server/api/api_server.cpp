#include "server/api/api_server.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include "common/fit/version.hpp"
#include "common/network.hpp"
#include "common/socket.hpp"
#include "server/api/browser.hpp"
#include "server/api/routing.hpp"
#include "server/group/group.hpp"
#include "server/log.hpp"

namespace gpurun {
namespace {

/// Until a caller has shown that it may be here.
constexpr Interval k_stranger_limit = 10s;
/// Closing at once, with a body unread, could destroy the reply on its way.
constexpr Interval k_linger = 1s;

/// Of one user. A client has one or two, and two more for each login to a hold.
constexpr size_t k_max_connections = 4096;
constexpr size_t k_max_strangers = 1024;

/// A connection that has not been admitted yet. When there are too many, the oldest is hung up on:
/// turning away the newest would let idle strangers lock everyone out.
class Stranger {
 public:
  explicit Stranger(int socket) : m_socket(duplicate(socket)) {
    if (all().size() >= k_max_strangers) {
      shutdown(all().begin()->second, SHUT_RDWR);
      all().erase(all().begin());
    }
    all()[m_number] = m_socket.get();
  }
  Stranger(const Stranger&) = delete;
  Stranger& operator=(const Stranger&) = delete;
  ~Stranger() { all().erase(m_number); }

 private:
  static std::map<uint64_t, int>& all() {
    static auto* const sockets = new std::map<uint64_t, int>;
    return *sockets;
  }

  static inline uint64_t m_arrivals = 0;
  uint64_t m_number = ++m_arrivals;
  Fd m_socket;
  Alarm m_limit{k_stranger_limit, [this] { shutdown(m_socket.get(), SHUT_RDWR); }};
};

/// Replies with what `work` throws.
Task<> answer(Call& call, Task<> work) {
  ErrorReply failure;
  try {
    co_await std::move(work);
    co_return;
  } catch (const std::exception& error) {
    failure.error = problem_of(error);
    failure.message = error.what();
  }
  if (failure.error == Problem::system) {
    log::warning("{}", failure.message);
  }
  if (call.has_replied()) {
    call.connection()->close();
  } else {
    co_await call.reply_error(failure);
  }
}

Task<> rethrow(Error error) {
  throw Error(error);
  co_return;
}

/// Changes, refusals, and whatever opens a job's content; not uploads, lists and states.
bool is_worth_auditing(const Call& call, unsigned status) {
  const bool is_reading = call.head().method == "GET";
  const bool is_routine =
      call.path().starts_with("/v1/blobs") ||
      (is_reading && call.path() != "/v1/tunnel" && words(call.path(), "/").size() <= 3);
  return status >= 400 || !is_routine;
}

/// One connection, from its first request to its last.
class Visit {
 public:
  /// The gateway's owner is no `stranger`.
  Visit(Admission& admission, Entrance entrance, Fd socket, std::string from,
        std::unique_ptr<Stranger> stranger)
      : m_admission(admission),
        m_group(admission.owner().group),
        m_entrance(entrance),
        m_is_owner(!stranger),
        m_from(std::move(from)),
        m_connection(std::make_shared<HttpConnection>(std::move(socket))),
        m_stranger(std::move(stranger)) {}

  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() {
    if (m_counted != nullptr) {
      --m_counted->connections;
    }
    if (m_group != nullptr) {
      m_group->leave(*m_connection);
    }
    m_connection->close();
  }

  Task<> serve() {
    for (bool open = true; open;) {
      std::optional<HttpHead> head;
      std::optional<Error> malformed;
      try {
        head = co_await m_connection->read_request();
      } catch (const Error& error) {
        malformed = error;
      }
      if (!head && !malformed) {
        co_return;
      }
      m_caller = {};
      Call call(m_connection, head.value_or(HttpHead{.keep_alive = false}));
      call.before_reply([&](unsigned status) { audit(call, status); });
      auto work = malformed ? rethrow(*malformed) : dispatch(call);
      co_await answer(call, std::move(work));
      open = call.keeps_connection();
    }
    if (!m_connection->body_is_read()) {
      co_await sleep_for(k_linger);
    }
  }

 private:
  Task<> dispatch(Call& call) {
    if (call.head().method == "GET" && call.path() == "/healthz") {
      const Environment health = {{"status", "ok"}};
      co_await call.reply(health);
      co_return;
    }
    m_admission.refuse_foreign(call.head(), m_entrance);
    if (auto page = dashboard_page(call.head())) {
      co_await call.reply_page(std::move(page->headers), page->body);
      co_return;
    }
    admit(call);
    co_await make_way_for_newer(call);
    const bool served = co_await m_admission.passes().serve(call, m_caller.token_hash);
    if (!served) {
      co_await route_for(call).handle(call);
    }
  }

  void admit(Call& call) {
    m_caller =
        m_is_owner ? Caller{&m_admission.owner()} : m_admission.identify(call.head(), m_entrance);
    if (m_counted == nullptr) {
      if (m_caller.gateway->connections >= k_max_connections) {
        fail(Problem::too_large,
             "you have {} connections to the gateway, which is the limit; end some clients, or "
             "submit with --detach",
             k_max_connections);
      }
      m_counted = m_caller.gateway;
      ++m_counted->connections;
      m_stranger.reset();
    }
    call.serve_from(*m_caller.gateway);
    if (m_entrance == Entrance::group) {
      m_group->enter(*m_connection, m_caller.token_hash);
    }
    if (const std::string agent = call.head().header(k_ssh_agent_header);
        m_is_owner && !agent.empty()) {
      call.gateway().sites.use_ssh_agent(agent);
    }
  }

  /// A personal gateway stops for a newer client, which then starts its own; jobs outlive that.
  Task<> make_way_for_newer(Call& call) {
    const std::string theirs = call.head().header(k_version_header);
    const Version client = parse_version(theirs).value_or(Version());
    const Version own = parse_version(own_version()).value_or(Version());
    if (client <= own || call.path().starts_with("/v1/gateway")) {
      co_return;
    }
    const std::string mismatch =
        formatted("the gateway runs gpurun {}, and this is gpurun {}", own_version(), theirs);
    if (m_is_owner && m_group == nullptr) {
      log::info("making way for gpurun {}", printable(theirs));
      const ErrorReply reply{Problem::outdated, mismatch + "; install gpurun again"};
      co_await call.reply_error(reply);
      co_await call.gateway().stop();
    } else if (client.without_patch() > own.without_patch()) {
      fail(Problem::conflict,
           "{}; its administrator has to upgrade and restart it, which loses no job. Until then, "
           "use gpurun {}",
           mismatch, format_version(own));
    }
  }

  void audit(const Call& call, unsigned status) const {
    if (m_group == nullptr || !is_worth_auditing(call, status)) {
      return;
    }
    AuditEntry entry{.from = m_from,
                     .action = formatted("{} {}", call.head().method, call.path()),
                     .status = status,
                     .id = call.reply_id()};
    if (m_caller.gateway != nullptr && m_caller.gateway->member) {
      entry.user = m_caller.gateway->member->name;
      entry.token = m_caller.token_id;
    } else if (m_caller.gateway != nullptr) {
      entry.user = "(administrator)";
    }
    m_group->audit().record(std::move(entry));
  }

  Admission& m_admission;
  Group* m_group;
  Entrance m_entrance;
  bool m_is_owner;
  std::string m_from;
  std::shared_ptr<HttpConnection> m_connection;
  std::unique_ptr<Stranger> m_stranger;
  /// Whose connection it counts as.
  Gateway* m_counted = nullptr;
  /// Of the present request.
  Caller m_caller;
};

Task<> serve_connection(Admission& admission, Fd socket, Entrance entrance) {
  const std::string from = entrance == Entrance::socket ? "socket" : peer_address(socket.get());
  const bool is_owner = entrance == Entrance::socket && peer_user(socket.get()) == geteuid();
  auto stranger = is_owner ? nullptr : std::make_unique<Stranger>(socket.get());
  if (entrance != Entrance::socket) {
    send_without_delay(socket.get());
    probe_patiently(socket.get());
  }
  if (const auto tls = entrance == Entrance::group ? admission.owner().group->tls() : nullptr) {
    socket = co_await accept_tunnel(tls, std::move(socket));
    if (!socket) {
      co_return;
    }
  }
  Visit visit(admission, entrance, std::move(socket), from, std::move(stranger));
  try {
    co_await visit.serve();
  } catch (const Error& error) {
    if (error.problem() != Problem::disconnected) {  // Hanging up in mid-reply is no news.
      throw;
    }
  }
}

}  // namespace

void serve_api(const std::shared_ptr<Admission>& admission, Fd listener, Entrance entrance) {
  spawn(accept_all(std::make_shared<AsyncFd>(std::move(listener)), [=](Fd socket) {
    spawn(serve_connection(*admission, std::move(socket), entrance), admission);
  }));
}

}  // namespace gpurun

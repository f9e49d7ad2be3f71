#include "server/api/api_server.hpp"

#include <openssl/crypto.h>
#include <unistd.h>

#include "common/socket.hpp"
#include "server/api/call.hpp"
#include "server/log.hpp"

namespace gpurun {
namespace {

/// Until a caller has shown that it may be here.
constexpr Interval k_stranger_limit = 10s;
/// Closing at once, with a body unread, could destroy the reply on its way.
constexpr Interval k_linger = 1s;

bool has_token(const Call& call) {
  const std::string expected = "Bearer " + call.gateway().token;
  const std::string given = call.head().header("Authorization");
  return given.size() == expected.size() &&
         CRYPTO_memcmp(given.data(), expected.data(), given.size()) == 0;
}

const Route& route_for(Call& call) {
  for (const auto routes : {job_routes(), result_routes(), site_routes(), gateway_routes()}) {
    for (const Route& route : routes) {
      if (route.method == call.head().method && call.matches(route.pattern)) {
        return route;
      }
    }
  }
  fail(Problem::not_found, "the API has no {} {}; see openapi.yaml", call.head().method,
       call.head().target);
}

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

Task<> dispatch(Call& call, bool admitted, bool is_owner) {
  if (!admitted) {
    fail(Problem::unauthorized,
         "this gateway serves its owner only; send 'Authorization: Bearer' with the token from "
         "the file that 'gpurun gateway status' names");
  }
  if (const std::string agent = call.head().header(k_ssh_agent_header);
      is_owner && !agent.empty()) {
    call.gateway().sites.use_ssh_agent(agent);
  }
  co_await route_for(call).handle(call);
}

Task<> rethrow(Error error) {
  throw Error(error);
  co_return;
}

Task<> serve_connection(Gateway& gateway, Fd socket, Entrance entrance) {
  const bool is_owner = entrance == Entrance::socket && peer_user(socket.get()) == geteuid();
  if (entrance == Entrance::port) {
    send_without_delay(socket.get());
  }
  const auto connection = std::make_shared<HttpConnection>(std::move(socket));
  const Finally hang_up([&] { connection->close(); });
  std::optional<Alarm> limit(std::in_place, k_stranger_limit, [&] { connection->close(); });
  for (bool open = true; open;) {
    std::optional<HttpHead> head;
    std::optional<Error> malformed;
    try {
      head = co_await connection->read_request();
    } catch (const Error& error) {
      malformed = error;
    }
    if (!head && !malformed) {
      co_return;
    }
    Call call(gateway, connection, head.value_or(HttpHead{.keep_alive = false}));
    const bool admitted = is_owner || has_token(call);
    if (admitted) {
      limit.reset();
    }
    auto work = malformed ? rethrow(*malformed) : dispatch(call, admitted, is_owner);
    co_await answer(call, std::move(work));
    open = call.keeps_connection();
  }
  if (!connection->body_is_read()) {
    co_await sleep_for(k_linger);
  }
}

/// A caller that hangs up in mid-reply is no news.
Task<> serve_quietly(Gateway& gateway, Fd socket, Entrance entrance) {
  try {
    co_await serve_connection(gateway, std::move(socket), entrance);
  } catch (const Error& error) {
    if (error.problem() != Problem::disconnected) {
      throw;
    }
  }
}

}  // namespace

void serve_api(Gateway& gateway, Fd listener, Entrance entrance) {
  spawn(accept_all(std::make_shared<AsyncFd>(std::move(listener)), [&gateway, entrance](Fd socket) {
    spawn(serve_quietly(gateway, std::move(socket), entrance));
  }));
}

}  // namespace gpurun

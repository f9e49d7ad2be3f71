// The gateway itself, its blobs, and its questions.
#include <unistd.h>

#include "server/api/blob_routes.hpp"

namespace gpurun {
namespace {

Task<> get_status(Call& call) {
  const Gateway& gateway = call.gateway();
  const GatewayStatus status{.pid = getpid(),
                             .version = GPURUN_VERSION,
                             .url = gateway.url,
                             .socket = gateway.home.socket(),
                             .token_file = gateway.home.token_file(),
                             .log_file = gateway.home.log_file(),
                             .active_jobs = gateway.jobs.count_active()};
  co_await call.reply(status);
}

Task<> stop(Call& call) {
  co_await call.reply_nothing();
  call.gateway().stop_wanted.notify();
  // The connection lasts as long as the process, which tells the caller when it is gone.
  co_await sleep_for(1h);
}

Task<> take_answers(std::shared_ptr<HttpConnection> connection,
                    std::shared_ptr<Respondent> respondent, Questions& questions) {
  const Finally leave([&] { questions.leave(respondent); });
  while (true) {
    const auto message = co_await connection->receive();
    if (!message) {
      co_return;
    }
    respondent->answer = from_json<Answer>(message->data).text;
    respondent->changed.notify();
  }
}

Task<> put_questions(Call& call) {
  Questions& questions = call.gateway().questions;
  // Before the reply: the caller's next request may start a login at once.
  const auto respondent = questions.join();
  const Finally leave([&] { questions.leave(respondent); });
  co_await call.start_websocket();
  spawn(take_answers(call.connection(), respondent, questions));
  uint64_t asked = 0;
  while (respondent->present) {
    if (respondent->question && respondent->questions_put > asked) {
      asked = respondent->questions_put;
      const std::string question = to_json(*respondent->question);
      co_await call.connection()->send_text(question);
    } else {
      co_await respondent->changed.wait();
    }
  }
}

constexpr std::array k_gateway_routes = {
    Route{"GET", "/v1/gateway", get_status},
    Route{"POST", "/v1/gateway/stop", stop},
    Route{"GET", "/v1/questions", put_questions},
};

}  // namespace

std::span<const Route> gateway_routes() {
  static const auto routes = [] {
    std::vector<Route> all(k_gateway_routes.begin(), k_gateway_routes.end());
    std::ranges::copy(blob_routes(), std::back_inserter(all));
    return all;
  }();
  return routes;
}

}  // namespace gpurun

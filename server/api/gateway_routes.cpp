// The gateway itself, and its questions.
#include <unistd.h>

#include "server/api/call.hpp"

namespace gpurun {
namespace {

Task<> get_status(Call& call) {
  const Gateway& gateway = call.gateway();
  GatewayStatus status{.pid = getpid(),
                       .version = std::string(own_version()),
                       .url = gateway.url,
                       .active_jobs = gateway.jobs.count_active()};
  if (gateway.member) {
    status.user = gateway.member->name;
  } else {
    status.socket = gateway.home.socket();
    status.token_file = gateway.home.token_file();
    status.log_file = gateway.home.log_file();
  }
  co_await call.reply(status);
}

Task<> stop(Call& call) {
  call.require_owner("a group's gateway is stopped by its administrator");
  co_await call.reply_nothing();
  co_await call.gateway().stop();
}

Task<> take_answers(std::shared_ptr<HttpConnection> connection,
                    std::shared_ptr<Respondent> respondent, Questions& questions) {
  const Finally leave([&] { questions.leave(respondent); });
  while (true) {
    const auto message = co_await connection->receive();
    if (!message) {
      co_return;
    }
    respondent->answer = from_json<Answer>(message->data);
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
  return k_gateway_routes;
}

}  // namespace gpurun

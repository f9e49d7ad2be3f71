// The gateway itself, its blobs, and its questions.
#include <unistd.h>

#include "common/files.hpp"
#include "server/api/call.hpp"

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

Task<> put_blob(Call& call) {
  if (call.head().header("Content-Length").empty()) {
    fail(Problem::invalid, "a blob needs a Content-Length");
  }
  PartialBlob file = call.gateway().blobs.begin({call.subject(), call.head().body_size});
  bool stored = false;
  const Finally clear_up([&] {
    if (!stored) {
      file.discard();
    }
  });
  for (bool more = true; more;) {
    const std::string part = co_await call.connection()->read_body_part();
    file.write(part);
    more = !part.empty();
  }
  const std::function<void()> commit = [&] {
    file.commit();
    sync_folder(call.gateway().blobs.path_of(call.subject()).parent_path());
  };
  co_await offload(commit);
  stored = true;
  co_await call.reply_nothing();
}

Task<> put_small_blobs(Call& call) {
  const std::string body = co_await call.connection()->read_body(k_max_blob_batch);
  std::vector<std::string_view> contents;
  for (std::string_view rest = body; !rest.empty();) {
    BatchedSize size = 0;
    rest.copy(reinterpret_cast<char*>(&size), sizeof size);
    if (rest.size() < sizeof size + size) {
      fail(Problem::invalid, "the last blob is cut short; give each its size first, in 4 bytes");
    }
    contents.push_back(rest.substr(sizeof size, size));
    rest.remove_prefix(sizeof size + size);
  }
  const std::function<void()> store = [&] { call.gateway().blobs.store_all(contents); };
  co_await offload(store);
  call.gateway().blobs.note_added(body.size());
  co_await call.reply_nothing();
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
    Route{"GET", "/v1/gateway", get_status},      Route{"POST", "/v1/gateway/stop", stop},
    Route{"PUT", "/v1/blobs/{}", put_blob},       Route{"POST", "/v1/blobs", put_small_blobs},
    Route{"GET", "/v1/questions", put_questions},
};

}  // namespace

std::span<const Route> gateway_routes() {
  return k_gateway_routes;
}

}  // namespace gpurun

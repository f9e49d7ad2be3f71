// The files that jobs have made or changed.
#include "server/api/call.hpp"

namespace gpurun {
namespace {

Task<> list_results(Call& call) {
  const ResultList list = co_await call.gateway().results.list(call.subject());
  co_await call.reply(list);
}

Task<> read_results(Call& call) {
  auto request = co_await call.body<ResultRequest>();
  uint64_t total = 0;
  for (const ResultFile& file : request.files) {
    total += file.size;
  }
  const std::function<Task<>()> begin = [&] { return call.start_bytes(total); };
  const std::function<Task<>(std::string_view)> write = [&](std::string_view bytes) {
    return call.connection()->write_body(bytes);
  };
  co_await call.gateway().results.read(call.subject(), std::move(request.files), begin, write);
}

Task<> take_receipt(Call& call) {
  const auto receipt = co_await call.body<FetchReceipt>();
  call.gateway().results.acknowledge(call.subject(), receipt);
  co_await call.reply_nothing();
}

constexpr std::array k_result_routes = {
    Route{"GET", "/v1/jobs/{}/results", list_results},
    Route{"POST", "/v1/jobs/{}/results/read", read_results},
    Route{"POST", "/v1/jobs/{}/results/receipt", take_receipt},
};

}  // namespace

std::span<const Route> result_routes() {
  return k_result_routes;
}

}  // namespace gpurun

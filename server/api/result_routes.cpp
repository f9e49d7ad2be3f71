// The files that jobs have made or changed.
#include "server/api/call.hpp"

namespace gpurun {
namespace {

Task<> list_results(Call& call) {
  ResultList list = co_await call.gateway().results.list(call.subject());
  list.fetched =
      call.gateway().store.results(call.gateway().jobs.get(call.subject())->id()).fetched;
  co_await call.reply(list);
}

Task<> send_results(Call& call, std::vector<ResultFile> files) {
  uint64_t total = 0;
  for (const ResultFile& file : files) {
    total += file.size;
  }
  const std::function<Task<>()> begin = [&] { return call.start_bytes(total); };
  const std::function<Task<>(std::string_view)> write = [&](std::string_view bytes) {
    return call.connection()->write_body(bytes);
  };
  co_await call.gateway().results.read(call.subject(), std::move(files), begin, write);
}

Task<> read_results(Call& call) {
  auto request = co_await call.body<ResultRequest>();
  co_await send_results(call, std::move(request.files));
}

/// A GET, so that a browser can save the file as it comes.
Task<> download_result(Call& call) {
  const std::string path = call.query("path").value_or("");
  const ResultList list = co_await call.gateway().results.list(call.subject());
  const auto file = std::ranges::find(list.files, path, &ListedResult::path);
  if (file == list.files.end()) {
    fail(Problem::not_found, "job {} has no file '{}' left to fetch; list its results",
         call.subject(), path);
  }
  std::vector<ResultFile> files = {static_cast<const ResultFile&>(*file)};
  co_await send_results(call, std::move(files));
}

Task<> take_receipt(Call& call) {
  const auto receipt = co_await call.body<FetchReceipt>();
  call.gateway().results.acknowledge(call.subject(), receipt);
  co_await call.reply_nothing();
}

constexpr std::array k_result_routes = {
    Route{"GET", "/v1/jobs/{}/results", list_results},
    Route{"GET", "/v1/jobs/{}/results/file", download_result},
    Route{"POST", "/v1/jobs/{}/results/read", read_results},
    Route{"POST", "/v1/jobs/{}/results/receipt", take_receipt},
};

}  // namespace

std::span<const Route> result_routes() {
  return k_result_routes;
}

}  // namespace gpurun

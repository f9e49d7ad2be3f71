#include "server/api/job_output.hpp"

#include <cstring>

#include "schema/dashboard.hpp"

namespace gpurun {
namespace {

constexpr size_t k_max_sought_size = 1000;

}  // namespace

Task<> get_output(Call& call) {
  const auto job = call.gateway().jobs.get(call.subject());
  const auto wanted = call.choice<OutputStream>("stream");
  const OutputLog& log = job->output();
  const uint64_t end = std::min<uint64_t>(log.size(), call.number("end", INT64_MAX, 0, INT64_MAX));
  const uint64_t start = std::min<uint64_t>(end, call.number("offset", 0, 0, INT64_MAX));
  // The next piece at `offset`: how long it is, and whether it is to be sent.
  const auto piece_at = [&](uint64_t offset) {
    const auto run = wanted ? log.run_at(offset) : OutputLog::Run{OutputStream::out, end};
    return std::pair(std::min(k_chunk_size, std::min(run.end, end) - offset),
                     !wanted || run.stream == wanted);
  };
  uint64_t total = 0;
  for (uint64_t offset = start; offset < end;) {
    const auto [size, is_wanted] = piece_at(offset);
    total += is_wanted ? size : 0;
    offset += size;
  }
  co_await call.start_bytes(total);
  for (uint64_t offset = start; offset < end;) {
    const auto [size, is_wanted] = piece_at(offset);
    const std::string bytes = is_wanted ? log.read(offset, size) : "";
    co_await call.connection()->write_body(bytes);
    offset += size;
  }
}

Task<> find_in_output(Call& call) {
  const auto job = call.gateway().jobs.get(call.subject());
  const std::string sought = lowercase(call.query("text").value_or(""));
  if (sought.empty() || sought.size() > k_max_sought_size) {
    fail(Problem::invalid, "set 'text' to what to find, in 1 to {} bytes", k_max_sought_size);
  }
  const OutputLog& log = job->output();
  uint64_t end = std::min<uint64_t>(log.size(), call.number("before", INT64_MAX, 0, INT64_MAX));
  OutputMatch match;
  while (end > 0 && !match.offset) {
    const uint64_t start = end - std::min(end, k_chunk_size);
    // A match that starts in this piece may reach into the next.
    const std::string piece =
        lowercase(log.read(start, std::min(end + sought.size() - 1, log.size()) - start));
    if (memmem(piece.data(), piece.size(), sought.data(), sought.size()) != nullptr) {
      match.offset = start + piece.rfind(sought);
    }
    end = start;
    co_await yield();
    if (call.connection()->peer_has_left()) {
      co_return;
    }
  }
  co_await call.reply(match);
}

}  // namespace gpurun

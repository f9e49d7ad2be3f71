// Jobs and holds.
#include <csignal>

#include "server/api/job_output.hpp"
#include "server/api/job_stream.hpp"

namespace gpurun {
namespace {

constexpr int k_default_page = 100;
constexpr int k_max_page = 1000;
constexpr size_t k_max_request_key = 200;
constexpr size_t k_max_search = 1000;

Task<> reply_with_job(Call& call, const LiveJob& job) {
  return call.reply(job.status());
}

std::optional<std::string> request_key(const Call& call) {
  std::string key = call.head().header(k_idempotency_header);
  if (key.size() > k_max_request_key) {
    fail(Problem::invalid, "{} is too long; keep it to {} bytes", k_idempotency_header,
         k_max_request_key);
  }
  return key.empty() ? std::nullopt : std::optional(key);
}

Task<> submit_job(Call& call) {
  Gateway& gateway = call.gateway();
  const auto key = request_key(call);
  const auto earlier = [&] { return key ? gateway.store.id_of_request(*key) : std::nullopt; };
  auto spec = co_await call.body<JobSpec>();
  std::shared_ptr<Site> site;
  if (!earlier()) {
    site = co_await gateway.jobs.prepare(spec);
  }
  // A login takes a while: the same request may have come again, or its sender given up.
  if (const auto id = earlier()) {
    co_await reply_with_job(call, *gateway.jobs.get(*id));
    co_return;
  }
  Plan plan = gateway.jobs.plan(spec, *site);
  ErrorReply lack{Problem::missing_blobs, "upload the listed blobs, then ask again",
                  gateway.jobs.missing_blobs(spec, plan.libraries_kept)};
  if (!lack.missing_blobs.empty()) {
    co_await call.reply_error(std::move(lack));
  } else if (!call.connection()->peer_has_left()) {
    const Job job = gateway.jobs.accept(std::move(spec), site, std::move(plan), key);
    co_await call.reply(job, Status::created);
  }
}

Task<> plan_job(Call& call) {
  const auto spec = co_await call.body<JobSpec>();
  const auto site = co_await call.gateway().jobs.prepare(spec);
  const Plan plan = call.gateway().jobs.plan(spec, *site);
  co_await call.reply(plan.job);
}

Task<> list_holds(Call& call) {
  return call.reply(HoldList{call.gateway().jobs.allocations().holds()});
}

Task<> release_holds(Call& call) {
  HoldList released;
  released.holds =
      co_await call.gateway().jobs.allocations().release(call.query("id"), call.query("site"));
  co_await call.reply(released);
}

std::set<JobState> wanted_states(const Call& call) {
  std::set<JobState> states;
  for (const std::string& name : words(call.query("state").value_or(""), ",")) {
    const auto state = enum_named<JobState>(name);
    if (!state) {
      fail(Problem::invalid, "'{}' is not a state; use one of: {}", name, enum_names<JobState>());
    }
    states.insert(*state);
  }
  return states;
}

Task<> list_jobs(Call& call) {
  const auto search = call.query("search");
  if (search && search->size() > k_max_search) {
    fail(Problem::invalid, "'search' is too long; keep it to {} bytes", k_max_search);
  }
  return call.reply(call.gateway().jobs.list(
      {.site = call.query("site"),
       .states = wanted_states(call),
       .search = search,
       .before = call.query("before"),
       .limit = static_cast<int>(call.number("limit", k_default_page, 1, k_max_page))}));
}

Task<> get_job(Call& call) {
  return call.reply(call.gateway().store.detail(call.gateway().jobs.get(call.subject())->status()));
}

Task<> remove_job(Call& call) {
  co_await call.gateway().jobs.remove(call.subject());
  co_await call.reply_nothing();
}

Task<> cancel_job(Call& call) {
  const auto request = co_await call.body<CancelRequest>();
  const auto job = call.gateway().jobs.get(call.subject());
  job->stop(request.force ? SIGKILL : SIGTERM);
  co_await reply_with_job(call, *job);
}

Task<> interrupt_job(Call& call) {
  const auto job = call.gateway().jobs.get(call.subject());
  job->interrupt();
  return reply_with_job(call, *job);
}

constexpr std::array k_job_routes = {
    Route{"POST", "/v1/jobs", submit_job},
    Route{"GET", "/v1/jobs", list_jobs},
    Route{"POST", "/v1/plans", plan_job},
    Route{"GET", "/v1/jobs/{}", get_job},
    Route{"DELETE", "/v1/jobs/{}", remove_job},
    Route{"POST", "/v1/jobs/{}/cancel", cancel_job},
    Route{"POST", "/v1/jobs/{}/interrupt", interrupt_job},
    Route{"GET", "/v1/jobs/{}/output", get_output},
    Route{"GET", "/v1/jobs/{}/output/find", find_in_output},
    Route{"GET", "/v1/jobs/{}/stream", stream_job},
    Route{"GET", "/v1/holds", list_holds},
    Route{"DELETE", "/v1/holds", release_holds},
};

}  // namespace

std::span<const Route> job_routes() {
  return k_job_routes;
}

}  // namespace gpurun

#include "client/submission.hpp"

#include <csignal>

#include "client/console.hpp"
#include "client/follower.hpp"
#include "client/job_narrator.hpp"
#include "client/prompter.hpp"
#include "client/upload.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

/// Another command's `rm` may take a blob away between its upload and its use.
constexpr int k_upload_rounds = 4;
/// If Ctrl-C comes just as the gateway accepts the job, its id arrives within this time.
constexpr Interval k_acceptance_window = 200ms;

Task<> cancel(std::string id, bool force) {
  GatewayClient gateway;
  const CancelRequest request{force};
  co_await gateway.post<Job>(job_path(id) + "/cancel", request);
}

Task<> interrupt(std::string id) {
  GatewayClient gateway;
  co_await gateway.request("POST", job_path(id) + "/interrupt", "");
}

/// The first Ctrl-C interrupts the job, the second kills it, and the third stops waiting for that.
void pass_on_interrupts(const std::string& id) {
  console().on_interrupt([id, count = 0]() mutable {
    if (++count > 2) {
      console().complain(formatted("job {} will be killed as soon as it can be reached", id));
      console().exit_interrupted();
    }
    if (count == 2) {
      console().say(
          formatted("killing job {}; Ctrl-C once more leaves without waiting for that", id));
    }
    spawn(count == 1 ? interrupt(id) : cancel(id, true));
  });
}

}  // namespace

Task<Job> submit_job(GatewayClient& gateway, const JobSpec& spec, const Package& package) {
  Prompter prompter;
  co_await prompter.start(gateway);
  std::optional<Alarm> leaving;
  console().on_interrupt(
      [&] { leaving.emplace(k_acceptance_window, [] { console().exit_interrupted(); }); });
  const Finally reset([] { console().on_interrupt({}); });

  const std::string key = random_hex(16);
  const std::string request = to_json(spec);
  for (int round = 1;; ++round) {
    Strings missing;
    try {
      const std::string reply = co_await gateway.request("POST", "/v1/jobs", request, key);
      auto job = from_json<Job>(reply);
      if (leaving) {
        leaving.reset();
        co_await interrupt(job.id);
      }
      co_return job;
    } catch (const MissingBlobsError& error) {
      if (round == k_upload_rounds) {
        fail(Problem::conflict,
             "the job's files keep changing; submit it when nothing is writing to them");
      }
      missing = error.blobs();
    }
    const BlobSources sources = package.sources_of(missing);
    auto upload = gateway.is_remote() ? upload_changes(gateway, spec, sources)
                                      : upload_whole(gateway, sources);
    co_await std::move(upload);
  }
}

Task<Job> attend_job(GatewayClient& gateway, std::string id, bool full_terminal) {
  pass_on_interrupts(id);
  const Finally reset([] { console().on_interrupt({}); });
  JobNarrator narrator(true);
  const FollowOptions options{.show_output = true,
                              .as_owner = true,
                              .feed_stdin = true,
                              .full_terminal = full_terminal,
                              .on_update = narrator.listener()};
  try {
    co_return co_await follow_job(gateway, id, options);
  } catch (const OutputClosed&) {
    console().clear_status();
  }
  // As in `./a.out | head`, where SIGPIPE ends the program without a word.
  co_await cancel(id, false);
  const FollowOptions silently;
  Job ended = co_await follow_job(gateway, id, silently);
  ended.reason.clear();
  ended.exit_code = k_exit_signal_base + SIGPIPE;
  co_return ended;
}

Task<Job> await_own_job(const GatewayClient& gateway, std::string id) {
  JobNarrator narrator(false);
  const FollowOptions options{.as_owner = true, .on_update = narrator.listener()};
  co_return co_await follow_job(gateway, std::move(id), options);
}

Task<Job> await_queued(GatewayClient& gateway, std::string id) {
  pass_on_interrupts(id);
  JobNarrator narrator(false);
  const FollowOptions options{.on_update = [&](const Job& job) {
    narrator.update(job);
    return job.state == JobState::staging;
  }};
  co_return co_await follow_job(gateway, id, options);
}

Task<> forget_if_refused(GatewayClient& gateway, const Job& job) {
  if (has_ended(job.state) && !job.queued_at && job.state == JobState::failed) {
    co_await gateway.request("DELETE", job_path(job.id), "");
  }
}

}  // namespace gpurun

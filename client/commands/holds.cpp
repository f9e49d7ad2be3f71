// hold and release.
#include "client/commands/holds.hpp"

#include "client/console.hpp"
#include "client/job_narrator.hpp"
#include "client/prompter.hpp"
#include "client/settings.hpp"
#include "client/submission.hpp"
#include "common/system.hpp"

namespace gpurun {

Task<Hold> take_hold(GatewayClient& gateway, const Invocation& invocation) {
  // A hold is got by an empty job, which queues, is refused and is cancelled like any other.
  JobSpec spec = invocation.job;
  spec.hold = {invocation.idle.value_or(k_default_hold_idle), spec.resources.time, true};
  apply_defaults(spec, load_settings(gateway.home(), current_folder()));
  spec.resources.time.reset();
  spec.program = "true";
  spec.args.clear();
  spec.remote = true;
  spec.name = "hold";
  spec.attachment = Attachment::bound;
  const Package nothing(gateway.home());
  const Job accepted = co_await submit_job(gateway, spec, nothing);
  const Job job = co_await await_own_job(gateway, accepted.id);
  co_await gateway.request("DELETE", job_path(job.id), "");
  if (job.state != JobState::succeeded) {
    throw Error(Problem::refused, job.reason);
  }
  const auto list = co_await gateway.get<HoldList>("/v1/holds");
  const auto hold = std::ranges::find(list.holds, job.hold, &Hold::id);
  if (hold == list.holds.end()) {
    fail(Problem::conflict, "the hold has ended already; give it a longer --idle");
  }
  console().say(
      formatted("hold {} on {} at {} ({}); it ends after {} idle, or with 'gpurun release'",
                hold->id, hold->node.value_or("a node"), hold->site, describe(hold->resources),
                format_duration(hold->idle)));
  co_return *hold;
}

Task<int> hold_command(const Invocation& invocation) {
  GatewayClient gateway;
  const Hold hold = co_await take_hold(gateway, invocation);
  console().report(invocation.json, hold, "");
  co_return 0;
}

Task<int> release_command(const Invocation& invocation) {
  GatewayClient gateway;
  Prompter prompter;
  co_await prompter.start(gateway);
  const std::string target =
      with_query("/v1/holds", {{"id", invocation.hold_id}, {"site", invocation.job.site}});
  const auto released = from_json<HoldList>(co_await gateway.request("DELETE", target, ""));
  for (const Hold& hold : released.holds) {
    console().say(hold.jobs == 0
                      ? formatted("released hold {}", hold.id)
                      : formatted("hold {} takes no more jobs, and ends after the {} that it has",
                                  hold.id, hold.jobs));
  }
  if (released.holds.empty()) {
    console().say("there is no hold");
  }
  console().report(invocation.json, released.holds, "");
  co_return 0;
}

}  // namespace gpurun

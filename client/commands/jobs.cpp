// ls, status, logs, wait, cancel, fetch and rm.
#include <csignal>

#include "client/console.hpp"
#include "client/fetch.hpp"
#include "client/follower.hpp"
#include "client/invocation.hpp"
#include "client/job_narrator.hpp"
#include "client/profiling.hpp"
#include "client/prompter.hpp"
#include "client/table.hpp"

namespace gpurun {
namespace {

constexpr int k_short_list = 50;
constexpr int k_page = 1000;

std::string run_time(const Job& job) {
  if (!job.started_at) {
    return "";
  }
  const auto elapsed =
      std::chrono::round<Duration>(job.ended_at.value_or(wall_clock()) - *job.started_at);
  return format_duration(std::max(elapsed, 0s));
}

std::string exit_text(const Job& job) {
  return job.exit_code ? std::to_string(*job.exit_code) : "";
}

std::string format_jobs(std::vector<Job> jobs) {
  std::vector<Strings> rows = {
      {"ID", "NAME", "SITE", "STATE", "EXIT", "SUBMITTED", "TIME", "NOTE"}};
  // The newest last, next to the prompt.
  std::ranges::reverse(jobs);
  for (const Job& job : jobs) {
    const std::string after_end = job.folder ? "files to fetch" : "";
    rows.push_back({job.id, job.name, job.site, std::string(name_of(job.state)), exit_text(job),
                    local_time(job.created_at), run_time(job),
                    has_ended(job.state) ? after_end : job.link_problem.value_or(job.reason)});
  }
  return format_table(rows);
}

std::string format_holds(const std::vector<Hold>& holds) {
  std::vector<Strings> rows = {
      {"HOLD", "SITE", "STATE", "NODE", "TIME LEFT", "IDLE LEFT", "RESOURCES"}};
  for (const Hold& hold : holds) {
    rows.push_back({hold.id, hold.site, std::string(name_of(hold.state)), hold.node.value_or(""),
                    hold.time_left ? format_duration(*hold.time_left) : "",
                    format_duration(hold.idle_left.value_or(hold.idle)), describe(hold.resources)});
  }
  return format_table(rows);
}

void mention_results(const Job& job) {
  if (job.folder) {
    console().say(formatted("'gpurun fetch {}' brings back the files that it wrote", job.id));
  }
}

std::string describe_peaks(const GpuPeaks& peaks) {
  Strings facts;
  if (peaks.use_percent) {
    facts.push_back(formatted("{}% use", *peaks.use_percent));
  }
  if (peaks.memory) {
    facts.push_back(format_size(peaks.memory->bytes) + " of memory");
  }
  if (peaks.power_watts) {
    facts.push_back(formatted("{} W", *peaks.power_watts));
  }
  return join(facts, ", ");
}

std::string format_job(const JobDetail& job) {
  Strings command = job.spec.args;
  command.insert(command.begin(), job.spec.program);
  std::vector<Strings> rows = {
      {"job", formatted("{} ({})", job.id, job.name)},
      {"command", shell_line(command)},
      {"state",
       formatted("{}{}{}", name_of(job.state), job.reason.empty() ? "" : ": ", job.reason)},
      {"exit status", exit_text(job)},
      {"link", job.link_problem.value_or("")},
      {"site", job.site},
      {"resources", describe(job.resources)},
      {"hold", job.hold.value_or("")},
      {"scheduler id", job.scheduler_id.value_or("")},
      {"node", job.node.value_or("")},
      {"GPUs", job.visible_gpus.value_or("")},
      {"GPU model", job.gpu_model.value_or("")},
      {"GPU peaks", describe_peaks(job.gpu_peaks.value_or(GpuPeaks()))},
      {"modules", join(job.modules, " ")},
      {"toolkit", job.toolkit.value_or("")},
      {"shipped", join(job.shipped, " ")},
      {"run time", run_time(job)},
      {"output", format_size(job.output_bytes)},
      {"files", job.folder.value_or("")},
      {"profile", job.has_profile ? "gpurun profile " + job.id : ""},
  };
  for (const std::string& note : job.notes) {
    rows.push_back({"note", note});
  }
  for (const JobEvent& event : job.events) {
    rows.push_back({std::string(name_of(event.state)), local_time(event.at)});
  }
  return format_facts(rows);
}

Task<Job> await_end(const GatewayClient& gateway, std::string id, bool show_output) {
  JobNarrator narrator(false);
  const FollowOptions options{.show_output = show_output, .on_update = narrator.listener()};
  co_return co_await follow_job(gateway, std::move(id), options);
}

}  // namespace

Task<int> ls_command(const Invocation& invocation) {
  GatewayClient gateway;
  auto holds = (co_await gateway.get<HoldList>("/v1/holds")).holds;
  std::erase_if(holds, [&](const Hold& hold) {
    return invocation.job.site.value_or(hold.site) != hold.site;
  });
  if (invocation.holds_only) {
    console().report(invocation.json, holds, format_holds(holds));
    co_return 0;
  }
  const auto state =
      invocation.state ? std::optional<std::string>(name_of(*invocation.state)) : std::nullopt;
  const std::string target =
      with_query("/v1/jobs", {{"limit", std::to_string(invocation.all ? k_page : k_short_list)},
                              {"site", invocation.job.site},
                              {"state", state}});
  JobPage page = co_await gateway.get<JobPage>(target);
  std::vector<Job> jobs = std::move(page.jobs);
  while (invocation.all && page.next) {
    const std::string next = formatted("{}&before={}", target, *page.next);
    page = co_await gateway.get<JobPage>(next);
    std::ranges::move(page.jobs, std::back_inserter(jobs));
  }
  if (invocation.json) {
    console().print_json(jobs);
  } else {
    Strings tables;
    if (!jobs.empty() || holds.empty()) {
      tables.push_back(format_jobs(std::move(jobs)));
    }
    if (!holds.empty()) {
      tables.push_back(format_holds(holds));
    }
    console().print(join(tables, "\n"));
  }
  if (page.next) {
    console().say("there are older jobs; see 'gpurun ls --all'");
  }
  co_return 0;
}

Task<int> status_command(const Invocation& invocation) {
  GatewayClient gateway;
  const auto job = co_await gateway.get<JobDetail>(job_path(invocation.subject));
  console().report(invocation.json, job, format_job(job));
  co_return 0;
}

Task<int> logs_command(const Invocation& invocation) {
  if (invocation.json) {
    fail(Problem::invalid,
         "logs prints the program's own bytes; for JSON use 'gpurun status --json'");
  }
  GatewayClient gateway;
  try {
    if (invocation.follow) {
      const Job job = co_await await_end(gateway, invocation.subject, true);
      co_await tell_profile(gateway, job);
      tell_end(job);
      mention_results(job);
    } else {
      const FollowOptions options{.show_output = true, .until_end = false};
      co_await follow_job(gateway, invocation.subject, options);
    }
  } catch (const OutputClosed&) {
    co_return k_exit_signal_base + SIGPIPE;
  }
  co_return 0;
}

Task<int> wait_command(const Invocation& invocation) {
  GatewayClient gateway;
  const Job job = co_await await_end(gateway, invocation.subject, false);
  co_await tell_profile(gateway, job);
  tell_end(job);
  mention_results(job);
  console().report(invocation.json, job, "");
  co_return job.exit_code.value_or(k_exit_own_failure);
}

Task<int> cancel_command(const Invocation& invocation) {
  GatewayClient gateway;
  Prompter prompter;
  co_await prompter.start(gateway);
  const CancelRequest request{invocation.force};
  Job job = co_await gateway.post<Job>(job_path(invocation.subject) + "/cancel", request);
  const bool had_ended = has_ended(job.state);
  if (!had_ended) {
    try {
      co_await gateway.request("POST", site_path(job.site) + "/login", "");
    } catch (const Error& error) {
      fail(error.problem(), "job {} will be cancelled once {} can be reached: {}", job.id, job.site,
           error.what());
    }
    job = co_await await_end(gateway, job.id, false);
  }
  console().say(job.state == JobState::cancelled && !had_ended
                    ? formatted("job {} is cancelled", job.id)
                    : formatted("job {} had already ended: {}", job.id, name_of(job.state)));
  console().report(invocation.json, job, "");
  co_return 0;
}

Task<int> fetch_command(const Invocation& invocation) {
  GatewayClient gateway;
  Prompter prompter;
  co_await prompter.start(gateway);
  const auto job = co_await gateway.get<Job>(job_path(invocation.subject));
  const FetchOptions options{.folder = invocation.folder, .patterns = invocation.job.outputs};
  const FetchReport report = co_await fetch_results(gateway, job, options);
  if (report.fetched.empty() && report.remaining.empty()) {
    console().say(
        formatted("job {} has no new files{}", job.id, has_ended(job.state) ? "" : " yet"));
  }
  console().report(invocation.json, report, "");
  co_return 0;
}

Task<int> rm_command(const Invocation& invocation) {
  GatewayClient gateway;
  Prompter prompter;
  co_await prompter.start(gateway);
  const auto job = co_await gateway.get<Job>(job_path(invocation.subject));
  co_await gateway.request("DELETE", job_path(job.id), "");
  console().report(invocation.json, job, "");
  co_return 0;
}

}  // namespace gpurun

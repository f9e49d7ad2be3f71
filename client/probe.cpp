#include "client/probe.hpp"

#include "client/console.hpp"
#include "client/local_build.hpp"
#include "client/node_report.hpp"
#include "client/prompter.hpp"
#include "client/settings.hpp"
#include "client/submission.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

/// Short, so that a scheduler can fit it into a gap.
constexpr Duration k_probe_time = 5min;

/// As its owner, so that the job is cancelled if this command is.
Task<> await_probe(const GatewayClient& gateway, std::string id, std::vector<Job>& ended,
                   Event& changed) {
  const Finally done([&] { changed.notify(); });
  Job job{.id = id, .state = JobState::lost};
  try {
    job = co_await await_own_job(gateway, id);
  } catch (const Error& error) {
    job.reason = error.what();
  }
  ended.push_back(std::move(job));
}

}  // namespace

Task<std::string> site_or_default(GatewayClient& gateway, std::optional<std::string> name) {
  const JobSpec request{.site = name ? name : load_settings(gateway.home(), current_folder()).site};
  if (request.site) {
    co_return *request.site;
  }
  const NodeList nodes = co_await nodes_for(gateway, request);
  co_return nodes.site;
}

Task<NodeList> probe_nodes(GatewayClient& gateway, JobSpec request) {
  request.site = co_await site_or_default(gateway, request.site);
  {
    Prompter prompter;
    co_await prompter.start(gateway);
    co_await gateway.request("POST", site_path(*request.site) + "/survey", "");
  }
  const NodeList known = co_await nodes_for(gateway, request);
  const Package nothing(gateway.home());
  Strings ids;
  for (const NodeKind& kind : known.kinds) {
    JobSpec spec{.program = "true",
                 .remote = true,
                 .probe = true,
                 .name = "probe",
                 .site = request.site,
                 .resources = request.resources,
                 .attachment = Attachment::bound};
    spec.resources.gpus = 1;
    spec.resources.time = k_probe_time;
    spec.resources.partition = kind.partition;
    spec.resources.gpu_type = kind.gpu_type;
    const Job job = co_await submit_job(gateway, spec, nothing);
    ids.push_back(job.id);
  }

  std::vector<Job> ended;
  Event changed;
  for (const auto& id : ids) {
    spawn(await_probe(gateway, id, ended, changed));
  }
  while (ended.size() < ids.size()) {
    co_await changed.wait();
  }
  Strings failures;
  for (const Job& job : ended) {
    if (job.state != JobState::succeeded) {
      failures.push_back(formatted("the probe of {} failed: {}",
                                   name_of_kind({job.resources.partition, job.resources.gpu_type}),
                                   job.reason));
    }
    co_await gateway.request("DELETE", job_path(job.id), "");
  }
  if (failures.size() == ids.size()) {
    throw Error(Problem::refused, join(failures, "\n"));
  }
  std::ranges::for_each(failures, [](const std::string& failure) { console().complain(failure); });
  co_return co_await nodes_for(gateway, request);
}

}  // namespace gpurun

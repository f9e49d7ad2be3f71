#include "server/jobs/allocations.hpp"

#include "common/fit/lists.hpp"
#include "server/log.hpp"

namespace gpurun {
namespace {

constexpr Interval k_retry_bad_site = 2s;
constexpr Interval k_clear_up_patience = 3s;
constexpr Interval k_release_patience = 2min;
/// Each may cost another wait in the queue.
constexpr int k_max_setbacks = 3;

/// What the user is told of a move; nothing if the move would change nothing.
std::optional<std::string> explain_move(const Job& job, const JobEnded& ended,
                                        const JobPlan& next) {
  if (ended.cause == EndCause::out_of_time) {
    return ended.message +
           (next.hold ? ", so it goes to hold " + *next.hold : ", so it goes to the queue");
  }
  if (ended.cause == EndCause::blobs_missing) {
    return "some of its files were not at the site, so they are sent again";
  }
  const std::string node = job.node.value_or("its node");
  if (!ended.wanted_libraries.empty()) {
    return formatted("{} lacks some of its libraries, so it is sent again with them", node);
  }
  const Placement place{next.resources.partition, next.resources.gpu_type};
  if (place != Placement{job.resources.partition, job.resources.gpu_type}) {
    return formatted("it cannot run on {}, so it is queued again for {}", node, describe(place));
  }
  return std::nullopt;
}

}  // namespace

Allocations::Allocations(JobStore& store, BlobStore& blobs, Sites& sites, NodeCatalog& nodes,
                         std::function<void(const std::string&)> job_ended)
    : m_store(store), m_blobs(blobs), m_sites(sites), m_nodes(nodes) {
  m_hooks.try_elsewhere = std::bind_front(&Allocations::try_elsewhere, this);
  m_hooks.node_learnt = [this](const Site& site, const JobDetail& job, const NodeFacts& node) {
    if (job.resources.gpus > 0) {  // Any other job may be on a node that has none.
      m_nodes.learn(site.name(), site.settings(), {job.resources.partition, job.resources.gpu_type},
                    node, job.spec.probe);
    }
  };
  m_hooks.job_ended = [this, job_ended = std::move(job_ended)](const std::shared_ptr<Site>& site,
                                                               const std::string& id) {
    job_ended(id);
    spawn(trim_caches(site));
  };
}

void Allocations::recover(
    const std::function<std::shared_ptr<LiveJob>(const std::string&, uint64_t)>& revive) {
  std::multimap<std::string, AssignmentRecord> assigned;
  for (auto& record : m_store.assignments()) {
    assigned.emplace(record.allocation, std::move(record));
  }
  for (auto& allocation : m_store.allocations()) {
    std::vector<std::shared_ptr<Assignment>> jobs;
    for (auto [entry, end] = assigned.equal_range(allocation.name); entry != end; ++entry) {
      const AssignmentRecord& record = entry->second;
      const auto job =
          revive(record.job_id, record.name == allocation.output_job ? allocation.output_bytes : 0);
      jobs.push_back(std::make_shared<Assignment>(Assignment{
          record, job, m_store.detail(job->status()), record.is_founder || allocation.node}));
    }
    std::ranges::stable_partition(jobs, [](const auto& job) { return job->record.is_founder; });
    spawn(resume(std::move(allocation), std::move(jobs)));
  }
}

Task<> Allocations::resume(AllocationRecord record, std::vector<std::shared_ptr<Assignment>> jobs) {
  while (true) {
    try {
      const auto site = m_sites.get(record.site);
      run(std::move(record), site, jobs);
      co_return;
    } catch (const Error& error) {
      if (jobs.empty()) {
        m_store.remove_allocation(record.name);
        co_return;
      }
      // Its file was broken or deleted while the gateway was down. The jobs wait for the repair.
      for (const auto& assignment : jobs) {
        assignment->job->show([&](Job& job) { job.link_problem = printable(error.what()); });
      }
    }
    co_await sleep_for(k_retry_bad_site);
  }
}

Plan Allocations::plan(const JobSpec& spec, const Site& site) const {
  if (spec.hold && site.settings().holds == false) {
    fail(Problem::refused,
         "site {} has holds = false; --now skips the scheduler's pass, and 'gpurun run --tty "
         "--remote bash' gives a shell on a node",
         site.name());
  }
  if (spec.debug) {
    require_tunnels(site, TunnelTarget::gdbserver);
    if (spec.attachment != Attachment::bound) {
      fail(Problem::invalid, "a job with 'debug' has to be bound; use 'gpurun debug'");
    }
  }
  std::vector<const Allocation*> holds;
  for (const auto& [name, running] : m_running) {
    if (running.allocation->takes_jobs() && running.allocation->record().site == site.name()) {
      holds.push_back(running.allocation.get());
    }
  }
  // Granted before queued, the least busy first, and then the smallest.
  std::ranges::sort(holds, {}, [](const Allocation* hold) {
    return std::tuple(!hold->record().node, hold->jobs().size(), hold->record().resources.gpus);
  });
  std::vector<const AllocationRecord*> records;
  std::ranges::transform(holds, std::back_inserter(records),
                         [](const Allocation* hold) { return &hold->record(); });
  return make_plan(spec, site, m_nodes, records);
}

void Allocations::store(Plan& plan, const std::string& job_id) {
  plan.assignment.job_id = job_id;
  m_store.save(plan.assignment);
  if (plan.allocation) {
    if (plan.allocation->hold) {
      plan.allocation->hold->id = "h" + job_id + std::string(plan.assignment.setbacks, '+');
    }
    m_store.save(*plan.allocation);
  }
}

void Allocations::start(const Plan& plan, const std::shared_ptr<Site>& site,
                        std::shared_ptr<LiveJob> job, JobDetail detail) {
  log::info("job {}: assigned to {} at {}", job->id(), plan.assignment.allocation, site->name());
  const auto assignment =
      std::make_shared<Assignment>(Assignment{plan.assignment, std::move(job), std::move(detail)});
  if (plan.allocation) {
    run(*plan.allocation, site, {assignment});
    return;
  }
  Allocation& hold = *m_running.at(plan.assignment.allocation).allocation;
  hold.add(assignment);
  if (const auto& request = assignment->detail.spec.hold) {
    hold.set_idle_time(request->idle);
  }
}

void Allocations::run(AllocationRecord record, const std::shared_ptr<Site>& site,
                      const std::vector<std::shared_ptr<Assignment>>& jobs) {
  const auto allocation =
      std::make_shared<Allocation>(std::move(record), site, m_store, m_blobs, m_hooks);
  std::ranges::for_each(jobs, std::bind_front(&Allocation::add, allocation));
  m_running[allocation->record().name] = {allocation,
                                          jobs.empty() ? "" : jobs.front()->record.job_id};
  spawn(run_to_end(allocation));
}

Task<> Allocations::run_to_end(std::shared_ptr<Allocation> allocation) {
  co_await allocation->run();
  m_running.erase(allocation->record().name);
  m_one_ended.notify();
}

bool Allocations::try_elsewhere(const std::shared_ptr<Site>& site, const Assignment& old,
                                const JobEnded& ended) {
  JobDetail detail = old.detail;
  JobSpec request = detail.spec;
  request.fresh =
      request.fresh || (ended.cause == EndCause::unfit && ended.wanted_libraries.empty());
  Plan next;
  try {
    next = plan(request, *site);
  } catch (const Error&) {
    return false;  // With what this node has taught, no kind fits.
  }
  add_new(next.assignment.libraries, ended.wanted_libraries);
  next.assignment.setbacks = old.record.setbacks + 1;
  const auto note = explain_move(old.job->status(), ended, next.job);
  const auto is_here = [this](const Blob& blob) { return m_blobs.has(blob); };
  if (!note || old.record.setbacks >= k_max_setbacks ||
      !std::ranges::all_of(blobs_of(request, next.assignment.libraries), is_here)) {
    return false;
  }
  if (ended.cause == EndCause::blobs_missing) {
    site->blobs()->present.clear();
  }
  detail.resources = next.job.resources;
  m_store.together([&] {
    store(next, old.record.job_id);
    m_store.set_submission(old.record.job_id, next.job);
    old.job->update([&](Job& job) {
      add_new(job.notes, {printable(*note)});
      job.resources = next.job.resources;
      job.reason.clear();
    });
  });
  start(next, site, old.job, std::move(detail));
  return true;
}

std::vector<Hold> Allocations::holds() const {
  std::vector<Hold> holds;
  for (const auto& [name, running] : m_running) {
    if (running.allocation->record().hold) {
      holds.push_back(running.allocation->describe());
    }
  }
  std::ranges::sort(holds, {}, [](const Hold& hold) { return std::pair(hold.id.size(), hold.id); });
  return holds;
}

Task<std::vector<Hold>> Allocations::release(std::optional<std::string> id,
                                             std::optional<std::string> site) {
  std::vector<Hold> released;
  Strings awaited;
  for (const auto& [name, running] : m_running) {
    const AllocationRecord& record = running.allocation->record();
    if (record.hold && id.value_or(record.hold->id) == record.hold->id &&
        site.value_or(record.site) == record.site) {
      running.allocation->set_idle_time(0s);
      Hold& hold = released.emplace_back(running.allocation->describe());
      hold.jobs = std::ranges::count_if(running.allocation->jobs(), [](const auto& job) {
        return !job->stop_signal() && !job->is_over();
      });
      if (hold.jobs == 0) {
        awaited.push_back(name);
      }
    }
  }
  if (id && released.empty()) {
    fail(Problem::not_found, "there is no hold {}; see 'gpurun ls'", *id);
  }
  for (const Hold& hold : released) {
    const auto its_site = m_sites.get(hold.site);
    co_await its_site->connect();
  }
  const Deadline deadline = Clock::now() + k_release_patience;
  while (std::ranges::any_of(
      awaited, [this](const std::string& name) { return m_running.contains(name); })) {
    const bool in_time = co_await m_one_ended.wait(deadline);
    if (!in_time) {
      fail(Problem::unreachable,
           "the scheduler has not yet confirmed the release; gpurun keeps at it, and 'gpurun ls' "
           "shows how far it is");
    }
  }
  co_return released;
}

Task<std::shared_ptr<Stream>> Allocations::open_tunnel(TunnelRequest request) {
  const auto found = std::ranges::find_if(m_running, [&](const auto& entry) {
    const Allocation& allocation = *entry.second.allocation;
    return (allocation.record().hold && allocation.record().hold->id == request.hold) ||
           std::ranges::any_of(allocation.jobs(),
                               [&](const auto& job) { return job->record.job_id == request.job; });
  });
  if (found == m_running.end()) {
    fail(Problem::not_found, "{} has ended; see 'gpurun ls'",
         request.hold ? "hold " + *request.hold : "job " + request.job.value_or(""));
  }
  const auto allocation = found->second.allocation;
  co_return co_await allocation->open_tunnel(std::move(request));
}

Task<> Allocations::await_cleared_up(std::string job_id) {
  const auto is_its = [&](const auto& entry) {
    return entry.second.founder == job_id && !entry.second.allocation->takes_jobs();
  };
  const Deadline deadline = Clock::now() + k_clear_up_patience;
  while (std::ranges::any_of(m_running, is_its) && Clock::now() < deadline) {
    co_await m_one_ended.wait(deadline);
  }
}

std::set<std::string> Allocations::needed_blobs() const {
  std::set<std::string> hashes;
  for (const auto& [name, running] : m_running) {
    for (const auto& assignment : running.allocation->jobs()) {
      for (const Blob& blob : blobs_of(assignment->detail.spec)) {
        hashes.insert(blob.sha256);
      }
    }
  }
  return hashes;
}

Task<> Allocations::trim_caches(std::shared_ptr<Site> site) {
  const std::function<std::set<std::string>()> needed = [this] { return needed_blobs(); };
  co_await m_blobs.trim_if_due(needed);
  const auto link = site->link();
  const auto known = site->blobs();
  TrimCache request{.limit = site->settings().cache_size.value_or(k_default_cache_size)};
  if (link && known->trim_schedule.take_turn(request.limit)) {
    std::ranges::move(needed(), std::back_inserter(request.needed));
    const DroppedBlobs dropped = co_await link->call(request);
    for (const auto& hash : dropped.hashes) {
      known->present.erase(hash);
    }
  }
}

}  // namespace gpurun

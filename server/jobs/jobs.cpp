#include "server/jobs/jobs.hpp"

#include "common/fit/lists.hpp"
#include "server/log.hpp"

namespace gpurun {
namespace {

constexpr Interval k_retry_bad_site = 2s;
constexpr Interval k_clear_up_patience = 3s;
/// Each costs another wait in the queue.
constexpr int k_max_misfits = 2;

}  // namespace

void Jobs::recover() {
  m_blobs.sweep([this](const std::string& sha256) { return m_store.refers_to_blob(sha256); });
  for (auto& record : m_store.allocations()) {
    std::shared_ptr<LiveJob> job;
    if (auto stored = m_store.find(record.job_id); stored && !has_ended(stored->status.state)) {
      const Attachment attachment = m_store.detail(stored->status).spec.attachment;
      job = m_live[record.job_id] = std::make_shared<LiveJob>(
          std::move(*stored), OutputLog(m_folder / record.job_id, record.output_bytes), m_store);
      job->expect_owner(attachment);
    }
    spawn(run(std::move(record), job));
  }
}

Task<PreparedJob> Jobs::prepare(JobSpec spec) {
  validate(spec);
  PreparedJob job;
  job.site = m_sites.get_or_default(spec.site);
  co_await job.site->connect();
  // A refusal has to rest on all of the site's kinds, not only on those that jobs have met.
  if (spec.needs && m_nodes.needs_survey(job.site->name())) {
    try {
      co_await m_sites.survey(job.site);
    } catch (const Error& error) {
      log::warning("site {}: {}", job.site->name(), error.what());
    }
  }
  job.plan = make_plan(spec, *job.site, m_nodes.kinds(job.site->name(), job.site->settings()));
  if (!spec.site && job.site->name() == k_local_site) {
    job.plan.job.notes.emplace_back(
        "no site is set up, so this runs on this machine (site local); add a cluster with "
        "'gpurun site add NAME --ssh USER@HOST'");
  }
  job.spec = std::move(spec);
  co_return job;
}

Strings Jobs::missing_blobs(const JobSpec& spec, const Strings& libraries) const {
  Strings missing;
  for (const Blob& blob : blobs_of(spec, libraries)) {
    const auto size = m_blobs.size_of(blob.sha256);
    if (!size) {
      missing.push_back(blob.sha256);
    } else if (*size != blob.size) {
      fail(Problem::invalid, "the blob {} has {} bytes, not {}", blob.sha256, *size, blob.size);
    }
  }
  return missing;
}

std::shared_ptr<LiveJob> Jobs::accept(const PreparedJob& job,
                                      const std::optional<std::string>& request_key) {
  JobDetail detail{{.name = printable(replace_all(
                        job.spec.name.value_or(Path(job.spec.program).filename()), "\n", " ")),
                    .site = job.site->name(),
                    .resources = job.plan.job.resources,
                    .modules = job.plan.job.modules,
                    .notes = job.plan.job.notes,
                    .created_at = wall_clock()},
                   job.spec,
                   static_cast<const Submission&>(job.plan.job)};
  AllocationRecord record = job.plan.allocation;
  m_store.insert(detail, record, request_key);
  log::info("job {}: accepted for {} as {}", detail.id, record.site, record.name);

  auto live = m_live[detail.id] =
      std::make_shared<LiveJob>(StoredJob{.status = static_cast<const Job&>(detail)},
                                OutputLog(m_folder / detail.id, 0), m_store);
  live->expect_owner(job.spec.attachment);
  spawn(run(std::move(record), live));
  return live;
}

Task<> Jobs::run(AllocationRecord record, std::shared_ptr<LiveJob> job) {
  std::shared_ptr<Site> site;
  while (!site) {
    try {
      site = m_sites.get(record.site);
    } catch (const Error& error) {
      if (!job) {
        m_store.remove_allocation(record.name);
        co_return;
      }
      // Its file was broken or deleted while the gateway was down. The job waits for the repair.
      job->show([&](Job& status) { status.link_problem = printable(error.what()); });
    }
    if (!site) {
      co_await sleep_for(k_retry_bad_site);
    }
  }
  Allocation allocation(
      record, job, site, m_store, m_blobs,
      {.node_learnt = std::bind_front(&Jobs::learn, this, std::cref(*site)),
       .try_elsewhere = std::bind_front(&Jobs::try_elsewhere, this, std::cref(*site))});
  co_await allocation.run();
  if (job && has_ended(job->state())) {
    m_live.erase(record.job_id);
  }
  m_cleared_up.notify();
}

void Jobs::learn(const Site& site, const JobDetail& job, const NodeFacts& node) {
  if (job.resources.gpus > 0) {  // Any other job may be on a node that has none.
    m_nodes.learn(site.name(), site.settings(), {job.resources.partition, job.resources.gpu_type},
                  node, job.spec.probe);
  }
}

bool Jobs::try_elsewhere(const Site& site, const AllocationRecord& old, const JobEnded& ended) {
  const auto job = m_live.at(old.job_id);
  const JobDetail detail = m_store.detail(job->status());
  Plan plan;
  try {
    plan = make_plan(detail.spec, site, m_nodes.kinds(site.name(), site.settings()));
  } catch (const Error&) {
    return false;  // With what this node has taught, no kind fits.
  }
  const Resources& next = plan.job.resources;
  const bool moves =
      next.partition != detail.resources.partition || next.gpu_type != detail.resources.gpu_type;
  add_new(plan.allocation.libraries, ended.wanted_libraries);
  if (old.misfits >= k_max_misfits || (!moves && ended.wanted_libraries.empty()) ||
      !missing_blobs(detail.spec, plan.allocation.libraries).empty()) {
    return false;
  }
  plan.allocation.job_id = old.job_id;
  plan.allocation.misfits = old.misfits + 1;
  job->update([&](Job& status) {
    add_new(status.notes,
            {printable(
                moves ? formatted("it cannot run on {}, so it is queued again for {}",
                                  status.node.value_or("its node"),
                                  describe(Placement{next.partition, next.gpu_type}))
                      : formatted("{} lacks some of its libraries, so it is queued again with them",
                                  status.node.value_or("its node")))});
    status.resources = next;
    status.reason.clear();
    status.node.reset();
    status.scheduler_id.reset();
  });
  m_store.move_job(old, plan.allocation, plan.job);
  spawn(run(plan.allocation, job));
  return true;
}

std::shared_ptr<LiveJob> Jobs::get(const std::string& id) const {
  if (id == "last") {
    const JobPage newest = m_store.list({.limit = 1});
    if (newest.jobs.empty()) {
      fail(Problem::not_found, "there are no jobs yet; start one with 'gpurun submit PROGRAM'");
    }
    return get(newest.jobs[0].id);
  }
  if (const auto live = m_live.find(id); live != m_live.end()) {
    return live->second;
  }
  const auto stored = m_store.find(id);
  if (!stored) {
    fail(Problem::not_found, "there is no job {}; see 'gpurun ls'", id);
  }
  return std::make_shared<LiveJob>(*stored, OutputLog(m_folder / id, stored->status.output_bytes),
                                   m_store);
}

JobPage Jobs::list(const JobFilter& filter) const {
  JobPage page = m_store.list(filter);
  for (Job& job : page.jobs) {
    if (const auto live = m_live.find(job.id); live != m_live.end()) {
      job = live->second->status();
    }
  }
  return page;
}

size_t Jobs::count_active(const std::optional<std::string>& site) const {
  return std::ranges::count_if(m_live, [&](const auto& entry) {
    return !has_ended(entry.second->state()) && (!site || entry.second->status().site == site);
  });
}

Task<> Jobs::remove(std::string id) {
  const Job job = get(id)->status();
  if (!has_ended(job.state)) {
    fail(Problem::conflict, "job {} is still {}; first run 'gpurun cancel {}'", job.id,
         name_of(job.state), job.id);
  }
  const Deadline deadline = Clock::now() + k_clear_up_patience;
  while (m_live.contains(job.id) && Clock::now() < deadline) {
    co_await m_cleared_up.wait(deadline);
  }

  std::shared_ptr<Link> link;
  if (m_sites.exists(job.site)) {
    // Files that the program wrote are worth a login; cached uploads are not.
    const auto site = m_sites.get(job.site);
    link = site->link();
    if (job.folder) {
      const RemoveFiles results{.job_folder = job.folder};
      link = co_await site->connect();
      co_await link->call(results);
    }
  }
  const RemoveFiles uploads{.blobs = m_store.remove(job.id)};
  m_live.erase(job.id);
  remove_tree(m_folder / job.id);
  for (const auto& sha256 : uploads.blobs) {
    m_blobs.remove(sha256);
  }
  log::info("job {}: removed", job.id);
  if (link && link->is_open()) {
    co_await link->call(uploads);
  }
}

}  // namespace gpurun

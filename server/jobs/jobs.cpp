#include "server/jobs/jobs.hpp"

#include <malloc.h>

#include "common/files.hpp"
#include "server/log.hpp"

namespace gpurun {

Jobs::Jobs(Path folder, JobStore& store, BlobStore& blobs, Sites& sites, NodeCatalog& nodes)
    : m_folder(std::move(folder)),
      m_store(store),
      m_blobs(blobs),
      m_sites(sites),
      m_nodes(nodes),
      m_allocations(store, blobs, sites, nodes, std::bind_front(&Jobs::forget, this)) {}

void Jobs::forget(const std::string& id) {
  m_live.erase(id);
  // A long list of files would otherwise stay resident in a gateway that is idle for days.
  m_memory_trim.emplace(1s, [] { malloc_trim(0); });
}

std::shared_ptr<LiveJob> Jobs::make_live(StoredJob stored, uint64_t output_bytes) const {
  OutputLog output(m_folder / stored.status.id, output_bytes);
  return std::make_shared<LiveJob>(std::move(stored), std::move(output), m_store);
}

void Jobs::recover() {
  m_allocations.recover([this](const std::string& id, uint64_t output_bytes) {
    auto job = m_live[id] = make_live(m_store.find(id).value(), output_bytes);
    job->expect_owner(m_store.detail(job->status()).spec.attachment);
    return job;
  });
}

Task<std::shared_ptr<Site>> Jobs::prepare(const JobSpec& spec) {
  validate(spec);
  auto site = m_sites.get_or_default(spec.site);
  co_await site->connect();
  // A refusal has to rest on all of the site's kinds, not only on those that jobs have met.
  if ((spec.needs || spec.hold) && m_nodes.needs_survey(site->name())) {
    try {
      co_await m_sites.survey(site);
    } catch (const Error& error) {
      log::warning("site {}: {}", site->name(), error.what());
    }
  }
  co_return site;
}

Plan Jobs::plan(const JobSpec& spec, const Site& site) const {
  Plan plan = m_allocations.plan(spec, site);
  if (!spec.site && site.name() == k_local_site) {
    plan.job.notes.emplace_back(
        "no site is set up, so this runs on this machine (site local); add a cluster with "
        "'gpurun site add NAME --ssh USER@HOST'");
  }
  return plan;
}

Strings Jobs::missing_blobs(const JobSpec& spec, const Strings& libraries) const {
  const FindBlobs wanted{blobs_of(spec, libraries)};
  m_blobs.touch(wanted.blobs);
  Strings hashes;
  uint64_t size = 0;
  for (const Blob& blob : wanted.blobs) {
    if (!m_blobs.has(blob)) {
      hashes.push_back(blob.sha256);
      size += blob.size;
    }
  }
  if (size > 0) {
    m_blobs.quota().require(size);
  }
  return hashes;
}

Job Jobs::accept(JobSpec spec, const std::shared_ptr<Site>& site, Plan plan,
                 const std::optional<std::string>& request_key) {
  if (m_blobs.quota().limit()) {
    m_blobs.quota().claim(to_json(spec).size());
  }
  const std::string name = spec.name.value_or(Path(spec.program).filename());
  JobDetail detail{{.name = printable(replace_all(name, "\n", " ")),
                    .site = site->name(),
                    .resources = plan.job.resources,
                    .modules = plan.job.modules,
                    .notes = plan.job.notes,
                    .created_at = wall_clock()},
                   std::move(spec),
                   static_cast<const Submission&>(plan.job)};
  m_store.together([&] {
    m_store.insert(detail, request_key);
    m_allocations.store(plan, detail.id);
  });
  const auto job = m_live[detail.id] = make_live({.status = static_cast<const Job&>(detail)}, 0);
  job->expect_owner(detail.spec.attachment);
  m_allocations.start(plan, site, job, std::move(detail));
  return job->status();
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
  if (auto output = m_store.output(id)) {
    return std::make_shared<LiveJob>(*stored, OutputLog(m_folder / id, std::move(*output)),
                                     m_store);
  }
  return make_live(*stored, stored->status.output_bytes);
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
  return std::ranges::count_if(
      m_live, [&](const auto& entry) { return !site || entry.second->status().site == site; });
}

Task<> Jobs::remove(std::string id) {
  const Job job = get(id)->status();
  if (!has_ended(job.state)) {
    fail(Problem::conflict, "job {} is still {}; first run 'gpurun cancel {}'", job.id,
         name_of(job.state), job.id);
  }
  co_await m_allocations.await_cleared_up(job.id);

  // Files that the program wrote are worth a login; cached uploads are not.
  const auto site = m_sites.exists(job.site) ? m_sites.get(job.site) : nullptr;
  if (site && job.folder) {
    const RemoveFiles results{.job_folder = job.folder};
    const auto link = co_await site->connect();
    co_await link->call(results);
  }
  const RemoveFiles uploads{.blobs = m_store.remove(job.id)};
  remove_tree(m_folder / job.id);
  m_blobs.remove(uploads.blobs);
  log::info("job {}: removed", job.id);
  if (const auto link = site ? site->link() : nullptr) {
    std::ranges::for_each(uploads.blobs,
                          [&](const std::string& hash) { site->blobs()->present.erase(hash); });
    co_await link->call(uploads);
  }
}

}  // namespace gpurun

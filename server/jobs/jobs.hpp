// All jobs: takes new ones, finds old ones, and picks up those that a restart interrupted.
#pragma once

#include "server/jobs/allocation.hpp"
#include "server/jobs/plan.hpp"
#include "server/sites/sites.hpp"

namespace gpurun {

/// A job that is ready to be accepted.
struct PreparedJob {
  JobSpec spec;
  std::shared_ptr<Site> site;
  Plan plan;
};

class Jobs {
 public:
  Jobs(Path folder, JobStore& store, const BlobStore& blobs, Sites& sites, NodeCatalog& nodes)
      : m_folder(std::move(folder)),
        m_store(store),
        m_blobs(blobs),
        m_sites(sites),
        m_nodes(nodes) {}

  void recover();

  /// Checks the request and connects to its site; changes nothing.
  Task<PreparedJob> prepare(JobSpec spec);
  /// Hashes of the files, and of these libraries, that the gateway lacks.
  Strings missing_blobs(const JobSpec& spec, const Strings& libraries) const;
  /// From here on the job is durable, and will come to an end.
  std::shared_ptr<LiveJob> accept(const PreparedJob& job,
                                  const std::optional<std::string>& request_key);

  /// Throws Problem::not_found. `id` may be "last".
  std::shared_ptr<LiveJob> get(const std::string& id) const;
  JobPage list(const JobFilter& filter) const;
  /// Those that have not ended, at one site or at all.
  size_t count_active(const std::optional<std::string>& site = std::nullopt) const;

  /// Removes an ended job, with its output and what it left at the site.
  Task<> remove(std::string id);

 private:
  Task<> run(AllocationRecord record, std::shared_ptr<LiveJob> job);
  void learn(const Site& site, const JobDetail& job, const NodeFacts& node);
  bool try_elsewhere(const Site& site, const AllocationRecord& old, const JobEnded& ended);

  Path m_folder;
  JobStore& m_store;
  const BlobStore& m_blobs;
  Sites& m_sites;
  NodeCatalog& m_nodes;
  /// By id: those whose allocation is not yet cleared up.
  std::map<std::string, std::shared_ptr<LiveJob>> m_live;
  Event m_cleared_up;
};

}  // namespace gpurun

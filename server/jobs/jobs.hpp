// All jobs: takes new ones, finds old ones, and removes them.
#pragma once

#include "server/jobs/allocations.hpp"

namespace gpurun {

class Jobs {
 public:
  Jobs(Path folder, JobStore& store, BlobStore& blobs, Sites& sites, NodeCatalog& nodes);

  /// Picks up those that a restart interrupted.
  void recover();
  Allocations& allocations() { return m_allocations; }

  /// Checks the request, and connects to its site; changes nothing.
  Task<std::shared_ptr<Site>> prepare(const JobSpec& spec);
  /// Good only until the next `co_await`: a hold may end at any time.
  Plan plan(const JobSpec& spec, const Site& site) const;
  /// Hashes of the files, and of these libraries, that the gateway lacks.
  Strings missing_blobs(const JobSpec& spec, const Strings& libraries) const;
  /// From here on the job is durable, and will come to an end.
  Job accept(JobSpec spec, const std::shared_ptr<Site>& site, Plan plan,
             const std::optional<std::string>& request_key);

  /// Throws Problem::not_found. `id` may be "last".
  std::shared_ptr<LiveJob> get(const std::string& id) const;
  JobPage list(const JobFilter& filter) const;
  /// Those that have not ended, at one site or at all.
  size_t count_active(const std::optional<std::string>& site = std::nullopt) const;

  /// Removes an ended job, with its output and what it left at the site.
  Task<> remove(std::string id);

 private:
  std::shared_ptr<LiveJob> make_live(StoredJob stored, uint64_t output_bytes) const;
  void forget(const std::string& id);

  Path m_folder;
  JobStore& m_store;
  BlobStore& m_blobs;
  Sites& m_sites;
  NodeCatalog& m_nodes;
  Allocations m_allocations;
  /// By id: those that have not ended.
  std::map<std::string, std::shared_ptr<LiveJob>> m_live;
  std::optional<Alarm> m_memory_trim;
};

}  // namespace gpurun

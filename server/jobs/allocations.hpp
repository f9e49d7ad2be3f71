// All allocations that are under way: starts them, gives jobs to them, and moves a job that could
// not start in one to another.
#pragma once

#include "server/jobs/allocation.hpp"
#include "server/jobs/plan.hpp"
#include "server/sites/sites.hpp"

namespace gpurun {

class Allocations {
 public:
  /// `job_ended` is given the job's id.
  Allocations(JobStore& store, BlobStore& blobs, Sites& sites, NodeCatalog& nodes,
              std::function<void(const std::string&)> job_ended);

  /// Takes up what the database has. `revive` makes a job live, with that much output.
  void recover(const std::function<std::shared_ptr<LiveJob>(const std::string&, uint64_t)>& revive);

  Plan plan(const JobSpec& spec, const Site& site) const;
  /// Stores the plan for a job. Call start() once the surrounding transaction is committed.
  void store(Plan& plan, const std::string& job_id);
  void start(const Plan& plan, const std::shared_ptr<Site>& site, std::shared_ptr<LiveJob> job,
             JobDetail detail);

  std::vector<Hold> holds() const;
  /// Those with that id, or at that site, or all. Returns them as they were. Waits until the
  /// scheduler has confirmed the end of those that have no job.
  Task<std::vector<Hold>> release(std::optional<std::string> id, std::optional<std::string> site);

  /// Into the allocation of the hold or the job that the request names.
  Task<std::shared_ptr<Stream>> open_tunnel(TunnelRequest request);

  /// For a short while: until no allocation is left that was made for this job alone.
  Task<> await_cleared_up(std::string job_id);

  /// Hashes of the files of the jobs that have not ended.
  std::set<std::string> needed_blobs() const;

 private:
  struct Running {
    std::shared_ptr<Allocation> allocation;
    std::string founder;
  };

  Task<> resume(AllocationRecord record, std::vector<std::shared_ptr<Assignment>> jobs);
  void run(AllocationRecord record, const std::shared_ptr<Site>& site,
           const std::vector<std::shared_ptr<Assignment>>& jobs);
  Task<> run_to_end(std::shared_ptr<Allocation> allocation);
  bool try_elsewhere(const std::shared_ptr<Site>& site, const Assignment& old,
                     const JobEnded& ended);
  Task<> trim_caches(std::shared_ptr<Site> site);

  JobStore& m_store;
  BlobStore& m_blobs;
  Sites& m_sites;
  NodeCatalog& m_nodes;
  AllocationHooks m_hooks;
  /// By name.
  std::map<std::string, Running> m_running;
  Event m_one_ended;
};

}  // namespace gpurun

// A job's results: which there are, their bytes, and which have been fetched. They stay at the
// site until they are, and never rest on the gateway.
#pragma once

#include "server/jobs/jobs.hpp"

namespace gpurun {

class JobResults {
 public:
  JobResults(Jobs& jobs, JobStore& store, Sites& sites)
      : m_jobs(jobs), m_store(store), m_sites(sites) {}

  Task<ResultList> list(std::string id);

  /// Gives `write` the files' bytes, end to end, each exactly as long as it is listed. `begin` is
  /// called before, once the site is known to answer.
  Task<> read(std::string id, std::vector<ResultFile> files, std::function<Task<>()> begin,
              std::function<Task<>(std::string_view)> write);

  /// Once all of an ended job's are fetched, its folder at the site is removed.
  void acknowledge(const std::string& id, const FetchReceipt& receipt);

 private:
  Task<> remove_folder(Job job);

  Jobs& m_jobs;
  JobStore& m_store;
  Sites& m_sites;
};

}  // namespace gpurun

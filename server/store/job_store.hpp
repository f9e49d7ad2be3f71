// Jobs and allocations in the database. A change is durable when its call returns, unless the call
// says otherwise.
#pragma once

#include <set>

#include "common/async.hpp"
#include "schema/api.hpp"
#include "server/store/database.hpp"
#include "server/store/records.hpp"

namespace gpurun {

struct JobFilter {
  std::optional<std::string> site;
  /// Any, if empty.
  std::set<JobState> states;
  /// Part of a name, or an id.
  std::optional<std::string> search;
  std::optional<std::string> before;
  int limit = 0;
};

class JobStore {
 public:
  explicit JobStore(Database& database) : m_database(database) {}

  /// Makes the changes of `work` one change.
  void together(const std::function<void()>& work, Durability durability = Durability::synced);
  /// Of any job or allocation.
  Event& changed() { return m_changed; }

  /// Gives the job its id.
  void insert(JobDetail& job, const std::optional<std::string>& request_key);
  /// `event` joins the job's history. A job that has ended loses its assignment. The steps to
  /// queued and running are not synced: after a power cut, the site's journal repeats them.
  void update(const StoredJob& job, const std::optional<JobEvent>& event);
  void set_submission(const std::string& id, const Submission& submission);
  /// Returns the blobs that no job refers to any longer.
  Strings remove(const std::string& id);

  std::optional<StoredJob> find(const std::string& id) const;
  std::optional<std::string> id_of_request(const std::string& request_key) const;
  JobDetail detail(const Job& status) const;
  /// Newest first. A search's page may be short, or empty, and still have a next one.
  JobPage list(const JobFilter& filter) const;
  /// Oldest first: jobs that were made and ended before `cutoff`, are not among the `keep` newest,
  /// and have no files left at their site.
  Strings expired(int64_t keep, Timestamp cutoff, size_t most) const;

  void save(const AllocationRecord& allocation);
  void remove_allocation(const std::string& name);
  std::vector<AllocationRecord> allocations() const;

  /// In place of the job's earlier one.
  void save(const AssignmentRecord& assignment);
  /// Oldest first.
  std::vector<AssignmentRecord> assignments() const;

  void save_output(const std::string& id, const ShortOutput& output);
  std::optional<ShortOutput> output(const std::string& id) const;

  void save_results(const std::string& id, const StoredResults& results);
  StoredResults results(const std::string& id) const;

  /// The content that a site was last sent under a name, as the base for a delta.
  std::optional<Blob> last_version(const std::string& site, const std::string& name) const;
  void set_last_version(const std::string& site, const std::string& name, const Blob& blob);

 private:
  void write_status(const StoredJob& job);
  void add_event(const std::string& id, const JobEvent& event);
  void add_blob_set(int64_t job, const std::vector<Blob>& blobs);

  Database& m_database;
  Event m_changed;
};

}  // namespace gpurun

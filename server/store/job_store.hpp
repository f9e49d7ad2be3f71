// Jobs and allocations in the database. Every change is durable when its call returns.
#pragma once

#include "schema/api.hpp"
#include "server/store/database.hpp"

namespace gpurun {

/// What the user has asked of a job since submitting it.
struct JobControl {
  /// The signal that a stop stands for: SIGINT, SIGTERM or SIGKILL.
  std::optional<int> stop_signal;
  int interrupts = 0;
  /// Its client has gone.
  bool input_ended = false;
};
BOOST_DESCRIBE_STRUCT(JobControl, (), (stop_signal, interrupts, input_ended))

struct StoredJob {
  Job status;
  JobControl control;
};

struct AllocationRecord {
  /// Unique everywhere; also the scheduler job's name.
  std::string name;
  std::string site;
  /// Empty once the job has moved on to another.
  std::string job_id;
  std::string folder;
  /// Sonames of those that go to the site.
  Strings libraries;
  bool learn = false;
  /// How many nodes the job has been unfit for, in earlier allocations.
  int misfits = 0;
  /// Counted before each one is made.
  int submit_attempts = 0;
  bool submitted = false;
  /// The output log is on disk up to `output_bytes`, which is the journal up to `journal_offset`.
  uint64_t journal_offset = 0;
  uint64_t output_bytes = 0;
};
BOOST_DESCRIBE_STRUCT(AllocationRecord, (),
                      (name, site, job_id, folder, libraries, learn, misfits, submit_attempts,
                       submitted, journal_offset, output_bytes))

struct JobFilter {
  std::optional<std::string> site;
  std::optional<JobState> state;
  std::optional<std::string> before;
  int limit = 0;
};

class JobStore {
 public:
  explicit JobStore(Database& database) : m_database(database) {}

  /// Gives the job its id, in `job` and in `allocation`.
  void insert(JobDetail& job, AllocationRecord& allocation,
              const std::optional<std::string>& request_key);
  /// `event` joins the job's history.
  void update(const StoredJob& job, const std::optional<JobEvent>& event);
  /// Returns the blobs that no job refers to any longer.
  Strings remove(const std::string& id);

  std::optional<StoredJob> find(const std::string& id) const;
  std::optional<std::string> id_of_request(const std::string& request_key) const;
  JobDetail detail(const Job& status) const;
  /// Newest first.
  JobPage list(const JobFilter& filter) const;
  bool refers_to_blob(const std::string& sha256) const;

  void save(const AllocationRecord& allocation);
  /// The job leaves `old` for `next`, to be submitted like this.
  void move_job(AllocationRecord old, const AllocationRecord& next, const Submission& submission);
  void remove_allocation(const std::string& name);
  std::vector<AllocationRecord> allocations() const;

 private:
  void write_status(const StoredJob& job);
  void add_event(const std::string& id, const JobEvent& event);

  Database& m_database;
};

}  // namespace gpurun

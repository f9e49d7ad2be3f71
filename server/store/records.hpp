// What the gateway remembers beside a job's status, so that it can go on after a restart.
#pragma once

#include "schema/journal.hpp"
#include "schema/results.hpp"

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

/// A job's place in an allocation. A job has one at a time, and gets another only when it is
/// certain that it did not start in this one.
struct AssignmentRecord {
  std::string job_id;
  std::string allocation;
  /// The job's name in orders and records; unique everywhere.
  std::string name;
  /// The allocation was submitted for it.
  bool is_founder = false;
  /// Sonames of those that go to the site.
  Strings libraries;
  bool learn = false;
  /// How many earlier assignments came to nothing.
  int setbacks = 0;
};
BOOST_DESCRIBE_STRUCT(AssignmentRecord, (),
                      (job_id, allocation, name, is_founder, libraries, learn, setbacks))

struct HoldRecord {
  std::string id;
  HoldTerms terms;
  Strings scheduler_args;
  /// These once it is granted. The end is by the gateway's clock, and may be reckoned too late.
  std::optional<Timestamp> ends_at;
  std::optional<NodeFacts> facts;
  /// When it last had a job.
  Timestamp used_at;

  bool is_released() const { return terms.idle == Duration(); }
};
BOOST_DESCRIBE_STRUCT(HoldRecord, (), (id, terms, scheduler_args, ends_at, facts, used_at))

struct AllocationRecord {
  /// Unique everywhere; also the scheduler job's name.
  std::string name;
  std::string site;
  std::string folder;
  Timestamp created_at;
  /// What the scheduler is asked for.
  Resources resources;
  Submission submission;
  /// To be tried before that, for --now.
  Strings launch_command;
  std::optional<HoldRecord> hold;

  /// Counted before each one is made.
  int submit_attempts = 0;
  bool submitted = false;
  /// By its launch command, which then has to give it back.
  bool launched = false;
  std::optional<std::string> scheduler_id;
  /// Set once its runner has been heard.
  std::optional<std::string> node;

  /// The journal is stored up to here. By then `output_job` had printed `output_bytes`; every job
  /// before it had ended, and none after it had printed.
  uint64_t journal_offset = 0;
  std::string output_job;
  uint64_t output_bytes = 0;
};
BOOST_DESCRIBE_STRUCT(AllocationRecord, (),
                      (name, site, folder, created_at, resources, submission, launch_command, hold,
                       submit_attempts, submitted, launched, scheduler_id, node, journal_offset,
                       output_job, output_bytes))

/// All that a job has printed, in the form of output_log.hpp.
struct ShortOutput {
  std::string bytes;
  std::vector<uint64_t> switches;
};
BOOST_DESCRIBE_STRUCT(ShortOutput, (), (bytes, switches))

struct StoredResults {
  /// Unset unless the job has listed them at its end.
  std::optional<std::vector<ResultFile>> files;
  bool has_more = false;
  std::vector<FetchedResult> fetched;
};
BOOST_DESCRIBE_STRUCT(StoredResults, (), (files, has_more, fetched))

}  // namespace gpurun

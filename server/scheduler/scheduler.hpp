// A scheduler adapter is pure: requests become command lines, and their output becomes states.
// Allocations are known by their unique name, which holds even when a submission's answer is lost.
#pragma once

#include <memory>

#include "schema/link.hpp"
#include "schema/site.hpp"

namespace gpurun {

struct AllocationRequest {
  std::string name;
  /// Where the batch script's own output goes.
  std::string log;
  /// With `gpus` and `time` set.
  Resources resources;
  /// The user's; they come last, and so prevail.
  Strings scheduler_args;
};

struct SubmitAnswer {
  bool accepted = false;
  std::optional<std::string> id;
  /// The scheduler may have the job even so.
  bool doubtful = false;
  std::string message;
  /// The user's defaults have made several scheduler jobs of it.
  bool is_array = false;
};

/// From the liveliest down.
enum class QueueState { running, waiting, stuck, ending, ended };

struct QueueEntry {
  std::string name;
  std::string id;
  QueueState state = QueueState::waiting;
  /// Why it waits, will never start, or has ended.
  std::string reason;
  /// What its end means for a job that had not ended by itself, if the scheduler says.
  std::optional<JobState> verdict;
  /// It is stuck because of what it asked for.
  bool beyond_limits = false;
  /// It waits at a limit on several jobs together, which it may exceed all by itself.
  bool at_shared_limit = false;
};

struct Partition {
  std::string name;
  bool is_default = false;
  Strings gpu_types;
  bool has_untyped_gpus = false;
  std::optional<Duration> max_time;
  /// 0 if that is not known.
  int64_t nodes = 0;

  bool has_gpus() const { return has_untyped_gpus || !gpu_types.empty(); }
};

/// What a scheduler tells about itself.
struct Survey {
  std::vector<Partition> partitions;
  /// Also of partitions that are hidden or down, which gpurun never chooses by itself.
  Strings all_names;
  bool single_node = false;
  /// Request templates, where the adapter's own do not fit this site.
  SiteSettings settings;
};

class Scheduler {
 public:
  virtual ~Scheduler() = default;

  /// The batch script comes on its stdin. Throws if the site has no way to ask for something.
  virtual Strings submit_command(const AllocationRequest& request) const = 0;
  /// The same for a command that runs the script at once or fails. Empty if there is none.
  virtual Strings launch_command(const AllocationRequest& request) const = 0;
  /// What the script has to do for this scheduler, before it starts the runner.
  virtual std::string_view script_lines() const { return {}; }
  virtual SubmitAnswer read_submission(const CommandResult& result) const = 0;

  virtual Strings query_command(const Strings& names) const = 0;
  /// Throws if the output is not a listing.
  virtual std::vector<QueueEntry> read_queue(const std::string& output) const = 0;

  /// For every scheduler job of that name; harmless if there is none.
  virtual Strings cancel_command(const std::string& name) const = 0;

  /// Asks why a job is stuck or, if it is no longer listed, how it ended. Empty: no way to ask.
  virtual Strings inquiry_command(const std::string& id, bool listed) const = 0;
  /// Fills in what the output adds to `entry`.
  virtual void read_inquiry(const std::string& output, QueueEntry& entry) const = 0;

  /// For a job that is `at_shared_limit`.
  virtual std::vector<Strings> limit_commands(const std::string& /*id*/) const { return {}; }
  /// Why it will never start, if the outputs leave no doubt of that.
  virtual std::optional<std::string> read_limits(const Strings& /*outputs*/) const { return {}; }

  /// The first one succeeds if this scheduler is the site's.
  virtual std::vector<Strings> survey_commands() const = 0;
  virtual Survey read_survey(const Strings& outputs) const = 0;
};

std::unique_ptr<Scheduler> make_scheduler(SchedulerKind kind, const SiteSettings& settings,
                                          const Welcome& site);

std::unique_ptr<Scheduler> make_slurm(const SiteSettings& settings, const Welcome& site);
std::unique_ptr<Scheduler> make_grid_engine(const SiteSettings& settings, const Welcome& site);
std::unique_ptr<Scheduler> make_local_scheduler(const Welcome& site);

/// For adapters: the id is the last line's leading number. Any failure is in doubt unless the
/// command ended by itself and said none of `doubtful_words`.
SubmitAnswer read_submit_output(const CommandResult& result,
                                std::initializer_list<std::string_view> doubtful_words);

}  // namespace gpurun

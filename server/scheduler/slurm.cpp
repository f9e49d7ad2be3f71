// The Slurm adapter.
#include "common/fit/lists.hpp"
#include "server/scheduler/request_template.hpp"
#include "server/scheduler/slurm_limits.hpp"

namespace gpurun {
namespace {

struct Phrase {
  std::string_view code;
  std::string_view words;
};

constexpr std::array k_waiting_phrases = {
    Phrase{"Resources", "waiting for a GPU or cores to come free"},
    Phrase{"Priority", "behind jobs of higher priority"},
    Phrase{"Dependency", "waiting for another job"},
    Phrase{"BeginTime", "waiting for its start time"},
    Phrase{"JobHeld", "held"},
    Phrase{"ReqNodeNotAvail", "its nodes are down or reserved"},
    Phrase{"Nodes required", "its nodes are down, or kept for another partition"},
    Phrase{"Reservation", "waiting for a reservation"},
    Phrase{"PartitionNodeLimit", "the partition's nodes are down or drained"},
    Phrase{"PartitionDown", "the partition is down"},
    Phrase{"InvalidAccount", "Slurm doubts its account; if this lasts, give another --account"},
    Phrase{"QOSMaxGRESPerUser", "at your limit of GPUs"},
    Phrase{"QOS", "at a limit of your quality of service"},
    Phrase{"Assoc", "at a limit of your account"},
};

/// Reasons that no waiting will change.
std::optional<std::string> why_never(std::string_view code) {
  if (code == "PartitionTimeLimit" || contains(code, "MaxWallDurationPerJob")) {
    return "its time limit is more than the site allows";
  }
  // Not InvalidAccount: Slurm 23.11 without slurmdbd says that of jobs that it then runs.
  if (code == "AccountNotAllowed") {
    return "the account may not be used here, so give another --account";
  }
  const bool over_job_limit =
      contains(code, "Max") && (contains(code, "PerJob") || contains(code, "PerNode"));
  if (over_job_limit || code.starts_with("QOSMin") || code == "PartitionConfig" ||
      code == "BadConstraints" || code == "InvalidQOS" || code == "QOSNotAllowed" ||
      code == "DependencyNeverSatisfied" || code == "MaxMemPerLimit") {
    return "it breaks a limit of the site";
  }
  return std::nullopt;
}

void read_waiting(const std::string& code, const std::string& start, bool has_choice,
                  QueueEntry& entry) {
  // With several partitions to choose from, the reason is that of only one.
  if (const auto never = why_never(code); never && !has_choice) {
    entry.state = QueueState::stuck;
    entry.beyond_limits = true;
    entry.reason = formatted("Slurm would never start the job ({}): {}", code, *never);
    return;
  }
  if (code == "None") {
    return;
  }
  const auto* phrase = std::ranges::find_if(
      k_waiting_phrases, [&](const Phrase& known) { return code.starts_with(known.code); });
  entry.reason =
      phrase == k_waiting_phrases.end() ? code : formatted("{} ({})", phrase->words, code);
  entry.at_shared_limit =
      !has_choice && !contains(code, "Jobs") &&
      (contains(code, "Grp") || contains(code, "PerUser") || contains(code, "PerAccount"));
  if (contains(start, "T")) {
    entry.reason += ", expected " + replace_all(start.substr(0, start.rfind(':')), "T", " ");
  }
}

/// `state` is as squeue's %T or sacct's State has it. One that is not known counts as alive.
void read_state(const std::string& state, const std::string& detail, QueueEntry& entry) {
  constexpr std::array k_ended = {"COMPLETED",     "FAILED",      "CANCELLED", "TIMEOUT",
                                  "NODE_FAIL",     "PREEMPTED",   "DEADLINE",  "BOOT_FAIL",
                                  "OUT_OF_MEMORY", "SPECIAL_EXIT"};
  if (std::ranges::any_of(k_ended, [&](const char* name) { return state.starts_with(name); })) {
    entry.state = QueueState::ended;
    entry.reason =
        detail == "None" ? "Slurm says " + state : formatted("Slurm says {}, {}", state, detail);
    if (state == "TIMEOUT") {
      entry.verdict = JobState::timed_out;
    } else if (state.starts_with("CANCELLED")) {
      entry.verdict = JobState::cancelled;
    }
  } else if (state == "COMPLETING" || state == "STAGE_OUT") {
    entry.state = QueueState::ending;
  } else {
    entry.state = QueueState::running;
  }
}

/// sinfo's "[DAYS-][HOURS:]MINUTES:SECONDS"; nothing for "infinite".
std::optional<Duration> read_time_limit(const std::string& text) {
  try {
    return parse_duration(std::ranges::count(text, ':') == 1 ? "0:" + text : text);
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Adds what "gpu:a100:4(S:0,1),gpu:2,shard:8" says.
void read_gres(const std::string& gres, Partition& partition) {
  for (const auto& resource : words(gres, ",")) {
    const Strings fields = split(split(resource, '(').front(), ':');
    if (fields[0] != "gpu") {
      continue;
    }
    if (fields.size() > 2 && fields[1] != "no_consume") {
      add_new(partition.gpu_types, {fields[1]});
    } else {
      partition.has_untyped_gpus = true;
    }
  }
}

class Slurm final : public Scheduler {
 public:
  Slurm(SiteSettings settings, const Welcome& site)
      : m_settings(std::move(settings)),
        m_user(site.user),
        m_task_epilog(Path(site.agent_prefix).replace_filename(k_task_epilog)) {}

  Strings submit_command(const AllocationRequest& request) const override {
    Strings command =
        with_request(submit_program(request.resources, m_settings, "sbatch"), request);
    append(command,
           {"--parsable", "--no-requeue", "--output=" + replace_all(request.log, "%", "%%")});
    return command;
  }

  Strings launch_command(const AllocationRequest& request) const override {
    if (submit_program(request.resources, m_settings, "sbatch") != Strings{"sbatch"}) {
      return {};
    }
    Strings command = with_request({"srun"}, request);
    append(command, {"--immediate", "--task-epilog=" + m_task_epilog, "/bin/sh"});
    return command;
  }

  SubmitAnswer read_submission(const CommandResult& result) const override {
    return read_submit_output(result, {"timed out", "unable to contact", "zero bytes", "connection",
                                       "temporarily", "unexpected message"});
  }

  Strings query_command(const Strings& names) const override {
    Strings command = {"squeue",       "--noheader",       "--all",
                       "--states=all", "--user=" + m_user, "--format=%i|%j|%T|%S|%r|%P"};
    // Linux takes no argument above 128 KiB.
    if (const std::string list = join(names, ","); list.size() < 100 * k_kib) {
      command.push_back("--name=" + list);
    }
    return with_query_args(command);
  }

  std::vector<QueueEntry> read_queue(const std::string& output) const override {
    std::vector<QueueEntry> entries;
    for (const auto& line : words(output, "\n")) {
      const Strings fields = split(line, '|');
      if (fields.size() < 5) {
        continue;  // Such as "CLUSTER: name".
      }
      QueueEntry& entry = entries.emplace_back(QueueEntry{.name = fields[1], .id = fields[0]});
      if (fields[2] == "RESV_DEL_HOLD") {
        entry.state = QueueState::stuck;
        entry.reason = "Slurm holds the job, since its reservation has ended or was deleted";
      } else if (fields[2] == "PENDING" || fields[2].starts_with("REQUEUE")) {
        read_waiting(fields[4], fields[3], fields.size() > 5 && contains(fields[5], ","), entry);
      } else {
        read_state(fields[2], fields[4], entry);
      }
    }
    return entries;
  }

  Strings cancel_command(const std::string& name) const override {
    return with_query_args({"scancel", "--user=" + m_user, "--name=" + name});
  }

  Strings inquiry_command(const std::string& id, bool listed) const override {
    if (listed) {
      return {};  // squeue has said all there is.
    }
    return with_query_args({"sacct", "--noheader", "--parsable2", "--allocations", "--jobs=" + id,
                            "--format=State,ExitCode"});
  }

  void read_inquiry(const std::string& output, QueueEntry& entry) const override {
    if (const Strings fields = split(last_lines(output, 1), '|'); fields.size() == 2) {
      read_state(fields[0], "exit code " + fields[1], entry);
    }
  }

  std::vector<Strings> limit_commands(const std::string& id) const override {
    return slurm_limit_commands(id, m_user, m_settings.query_args);
  }

  std::optional<std::string> read_limits(const Strings& outputs) const override {
    const auto limit = limit_exceeded_alone(outputs);
    return limit ? std::optional("Slurm would never start the job: " + *limit) : std::nullopt;
  }

  std::vector<Strings> survey_commands() const override {
    return {with_query_args({"sinfo", "--noheader", "--format=%P|%a|%l|%G|%D"}),
            with_query_args({"sinfo", "--noheader", "--all", "--format=%R"})};
  }

  Survey read_survey(const Strings& outputs) const override {
    Survey survey{.all_names = outputs.size() > 1 ? words(outputs[1]) : Strings()};
    for (const auto& line : words(outputs.at(0), "\n")) {
      const Strings fields = split(line, '|');
      if (fields.size() < 5 || fields[1] != "up") {
        continue;
      }
      const std::string name = split(fields[0], '*').front();
      auto partition = std::ranges::find(survey.partitions, name, &Partition::name);
      if (partition == survey.partitions.end()) {
        partition = survey.partitions.insert(partition, {.name = name,
                                                         .is_default = fields[0].ends_with('*'),
                                                         .max_time = read_time_limit(fields[2])});
      }
      read_gres(fields[3], *partition);
      partition->nodes += parse_integer(trim(fields[4])).value_or(0);
    }
    return survey;
  }

 private:
  Strings with_request(Strings command, const AllocationRequest& request) const {
    for (const auto& argument : request.scheduler_args) {
      if (argument.starts_with("--cluster=") || argument.starts_with("--clusters") ||
          argument.starts_with("-M")) {
        fail(Problem::invalid,
             "squeue and scancel need {} too; put it in the site's file, as query_args", argument);
      }
    }
    const Resources& resources = request.resources;

    append(command,
           {"--nodes=1", "--ntasks=1", formatted("--time={}", scheduler_time(resources).count())});
    // --gres works on every Slurm with GPUs; --gpus needs a plug-in that some sites lack.
    append(command, resource_arguments(resources, m_settings,
                                       {.gpus = {"--gres=gpu:{gpus}"},
                                        .typed_gpus = {"--gres=gpu:{gpu_type}:{gpus}"},
                                        .cpus = {"--cpus-per-task={cpus}"},
                                        .mem = {"--mem={mem}M"}}));
    if (resources.partition) {
      command.push_back("--partition=" + *resources.partition);
    }
    if (resources.account) {
      command.push_back("--account=" + *resources.account);
    }
    append(command, request.scheduler_args);
    append(command, m_settings.query_args);
    command.push_back("--job-name=" + request.name);
    return command;
  }

  Strings with_query_args(Strings command) const {
    append(command, m_settings.query_args);
    return command;
  }

  SiteSettings m_settings;
  std::string m_user;
  std::string m_task_epilog;
};

}  // namespace

std::unique_ptr<Scheduler> make_slurm(const SiteSettings& settings, const Welcome& site) {
  return std::make_unique<Slurm>(settings, site);
}

}  // namespace gpurun

// The adapters, on what Slurm 22.05 and Son of Grid Engine 8.1.9 print.
#include "server/scheduler/scheduler.hpp"

#include "server/sites/discovery.hpp"
#include "tests/unit/support.hpp"

namespace gpurun {
namespace {

using testing::HasSubstr;
using testing::Not;

std::unique_ptr<Scheduler> slurm(const SiteSettings& settings = {}) {
  return make_slurm(settings, {.user = "me"});
}

std::unique_ptr<Scheduler> grid_engine(const SiteSettings& settings = {}) {
  return make_grid_engine(settings, {.user = "me"});
}

std::string request(const std::unique_ptr<Scheduler>& scheduler, const Resources& resources,
                    const std::string& log = "/log") {
  const Resources all = with_defaults(resources, {.gpus = 1, .time = 90s});
  return join(scheduler->submit_command({"gpurun-1", log, all, {"USERS"}}), " ");
}

QueueEntry in_squeue(const std::string& state, const std::string& reason,
                     const std::string& partition = "gpu") {
  return slurm()
      ->read_queue(formatted("9|gpurun-1|{}|N/A|{}|{}\n", state, reason, partition))
      .at(0);
}

TEST(Submissions, AreInDoubtUnlessTheAnswerIsClear) {
  struct Case {
    Scheduler& scheduler;
    CommandResult result;
    std::string verdict;
  };
  const auto sbatch = slurm();
  const auto qsub = grid_engine();
  const std::vector<Case> cases = {
      {*sbatch, {0, "4\n"}, "4"},
      {*qsub, {0, "20.1-3:1\n"}, "20"},
      {*sbatch, {0, "Your quota is at 91%\n4;gpu\n", "sbatch: warning: timed out once"}, "4"},
      {*sbatch, {1, "", "sbatch: error: invalid partition specified: nope\n"}, "refused"},
      {*sbatch, {1, "", "Requested node configuration is not available"}, "refused"},
      {*sbatch, {127, "", "sbatch: command not found"}, "refused"},
      {*sbatch, {1, "", "Socket timed out on send/recv operation"}, "doubtful"},
      {*sbatch, {137}, "doubtful"},
      {*sbatch, {0}, "doubtful"},
      {*qsub, {0, "3\n"}, "3"},
      {*qsub, {1, "", "Unable to run job: error: no suitable queues\nExiting.\n"}, "refused"},
      {*qsub, {1, "", "error: commlib error: got read error"}, "doubtful"},
  };
  for (const Case& one : cases) {
    const SubmitAnswer answer = one.scheduler.read_submission(one.result);
    EXPECT_EQ(answer.id.value_or(answer.doubtful ? "doubtful" : "refused"), one.verdict)
        << one.result.out << one.result.err;
  }
}

TEST(Slurm, PutsTheUsersArgumentsAfterResourcesAndBeforeWhatGpurunReliesOn) {
  EXPECT_EQ(request(slurm(), {2, "a100", 8, ByteSize{16 * k_gib}, 61s, "gpu", "lab"}, "/5%j"),
            "sbatch --nodes=1 --ntasks=1 --time=2 --gres=gpu:a100:2 --cpus-per-task=8 "
            "--mem=16384M --partition=gpu --account=lab USERS --job-name=gpurun-1 "
            "--parsable --no-requeue --output=/5%%j");
  EXPECT_THAT(request(slurm(), {.gpus = 0}), Not(HasSubstr("gres")));
}

TEST(Slurm, TellsWaitingFromStuckFromEnded) {
  const std::vector<std::tuple<std::string, std::string, QueueState>> cases = {
      {"RUNNING", "None", QueueState::running},
      {"SUSPENDED", "None", QueueState::running},
      {"A_NEW_STATE", "None", QueueState::running},
      {"PENDING", "Resources", QueueState::waiting},
      {"PENDING", "ReqNodeNotAvail, UnavailableNodes:gpu[01,02]", QueueState::waiting},
      {"PENDING", "QOSMaxGRESPerUser", QueueState::waiting},
      {"PENDING", "QOSMaxJobsPerUserLimit", QueueState::waiting},
      {"PENDING", "PartitionTimeLimit", QueueState::stuck},
      {"PENDING", "QOSMaxGRESPerJob", QueueState::stuck},
      {"PENDING", "MaxMemPerLimit", QueueState::stuck},
      {"RESV_DEL_HOLD", "Reservation r1 was deleted", QueueState::stuck},
      {"REQUEUE_HOLD", "job requeued in held state", QueueState::waiting},
      {"COMPLETING", "None", QueueState::ending},
      {"FAILED", "JobLaunchFailure", QueueState::ended},
      {"OUT_OF_MEMORY", "OutOfMemory", QueueState::ended},
  };
  for (const auto& [state, reason, expected] : cases) {
    EXPECT_EQ(in_squeue(state, reason).state, expected) << state << " " << reason;
  }
  EXPECT_EQ(in_squeue("TIMEOUT", "TimeLimit").verdict, JobState::timed_out);
}

TEST(Slurm, DrainedNodesAreOnlyAWait) {
  EXPECT_EQ(in_squeue("PENDING", "PartitionNodeLimit").state, QueueState::waiting);
}

TEST(Slurm, AnInvalidAccountMayPass) {
  EXPECT_EQ(in_squeue("PENDING", "InvalidAccount").state, QueueState::waiting);
  EXPECT_THAT(in_squeue("PENDING", "InvalidAccount").reason, HasSubstr("--account"));
}

TEST(Slurm, OnePartitionsLimitStopsNoJobThatHasAnother) {
  EXPECT_EQ(in_squeue("PENDING", "PartitionTimeLimit", "short,long").state, QueueState::waiting);
}

TEST(Slurm, AsksAboutAnyNumberOfJobs) {
  const Strings names(6000, "gpurun-0123456789abcdef");
  for (const std::string& argument : slurm()->query_command(names)) {
    EXPECT_LT(argument.size(), 128 * k_kib);
  }
}

TEST(Slurm, SaysWhyAJobWaitsAndUntilWhen) {
  const auto entries =
      slurm()->read_queue("CLUSTER: gpu\n9|gpurun-1|PENDING|2027-01-02T06:46:35|Priority|gpu\n");
  ASSERT_EQ(entries.size(), 1);
  EXPECT_EQ(entries[0].id, "9");
  EXPECT_EQ(entries[0].name, "gpurun-1");
  EXPECT_THAT(entries[0].reason, HasSubstr("(Priority), expected 2027-01-02 06:46"));
}

TEST(Slurm, ReadsAccountingWhereThereIsAny) {
  QueueEntry entry;
  slurm()->read_inquiry("", entry);
  EXPECT_FALSE(entry.verdict);
  slurm()->read_inquiry("CANCELLED by 1001|0:15\n", entry);
  EXPECT_EQ(entry.verdict, JobState::cancelled);
}

TEST(Slurm, CallsAJobTooLargeOnlyIfEveryLimitThatMayApplyIs) {
  struct Case {
    std::string qualities;
    std::string own_shares;
    std::string accounts;
    std::string verdict;
  };
  const std::vector<Case> cases = {
      {"q||gres/gpu=1||\npart||||", "", "", "gres/gpu=2, and the limit for each user is 1"},
      {"q||gres/gpu=2||\nunrelated||gres/gpu=1||\npart||||", "", "", "it may start"},
      {"q||||\npart|||mem=1500M|", "", "", "mem=2G, and the limit for each account is 1500M"},
      {"q||gres/gpu=1||\npart||gres/gpu=4||", "", "", "it may start"},
      {"q||gres/gpu:v100=1||\npart||||", "", "", "it may start"},
      {"q||||\npart||||", "lab|cpu=2\nother|cpu=9", "", "the limit for you is 2"},
      {"q||||\npart||||", "lab|cpu=2\nlab|", "",
       "it may start"},  // on another cluster or partition
      {"q||||\npart||||", "lab|", "lab|gres/gpu=0", "the limit for your account is 0"},
      {"q|cpu=100|||\npart||||", "lab|cpu=2", "", "it may start"},
      {"q||||2.0\npart||||", "lab|cpu=2", "", "it may start"},
      {"q||gres/gpu=1||", "", "", "it may start"},  // The partition's is not listed.
      {"", "lab|cpu=2", "", "it may start"}};
  for (const char* name : {"TRES", "ReqTRES"}) {
    const std::string job =
        formatted("Account=lab QOS=q Partition=gpu {}=cpu=3,mem=2G,gres/gpu=2\n", name);
    for (const auto& [qualities, own_shares, accounts, verdict] : cases) {
      const auto never = slurm()->read_limits(
          {job, "PartitionName=cpu QoS=unrelated\nPartitionName=gpu QoS=Part\n", qualities,
           own_shares, accounts});
      EXPECT_THAT(never.value_or("it may start"), HasSubstr(verdict)) << qualities;
    }
  }
}

TEST(Slurm, SurveysPartitionsAndTheirGpus) {
  const Survey survey =
      slurm()->read_survey({"cpu*|up|4-00:00:00|(null)|40\n"
                            "debug|up|15:00|gpu:2,shard:8|1\n"
                            "gpu|up|8:00:00|gpu:a100:1,gpu:h100:1|1\n"
                            "gpu|up|8:00:00|gpu:a100:4(S:0,1)|3\n"
                            "long|up|infinite|(null)|2\n"
                            "old|down|infinite|gpu:k80:8|2\n"});
  EXPECT_EQ(describe(survey.partitions),
            "cpu (up to 4d), debug (GPUs; up to 15m), gpu (a100, h100; up to 8h), long");
  EXPECT_EQ(gpu_partition(survey.partitions)->name, "gpu");
  EXPECT_EQ(gpu_partition(survey.partitions)->nodes, 4);
}

TEST(GridEngine, AsksForAVerifiedJobThatIsWarnedBeforeItIsKilled) {
  EXPECT_EQ(request(grid_engine(), {.partition = "gpu.q", .account = "lab"}),
            "qsub -w e -l h_rt=120 -l gpu=1 -q gpu.q -P lab USERS -notify -N gpurun-1 -terse "
            "-r n -S /bin/sh -j y -o /log -now n -b n");
  EXPECT_THAT(error_from([] { request(grid_engine(), {}, "/a:b/log"); }), HasSubstr("work_dir"));
}

TEST(GridEngine, ReadsEachStateAndNoErrorAsAnEmptyQueue) {
  const std::map<std::string, QueueState> cases = {
      {"qw", QueueState::waiting}, {"hqw", QueueState::waiting}, {"Eqw", QueueState::stuck},
      {"t", QueueState::running},  {"r", QueueState::running},   {"S", QueueState::running},
      {"dr", QueueState::ending}};
  for (const auto& [letters, state] : cases) {
    const auto entries = grid_engine()->read_queue(formatted(
        R"(<?xml version='1.0'?><job_info><queue_info><job_list state="running">
           <JB_job_number>3</JB_job_number> <JB_name>x.sh</JB_name> <state>{}</state>
           <queue_name>gpu.q@localhost</queue_name> </job_list></queue_info><job_info/></job_info>)",
        letters));
    ASSERT_EQ(entries.size(), 1);
    EXPECT_EQ(std::tie(entries[0].id, entries[0].name, entries[0].state),
              std::tuple("3", "x.sh", state));
  }
  EXPECT_TRUE(grid_engine()->read_queue("<job_info><queue_info/><job_info/></job_info>").empty());
  for (const char* output : {"", "error: commlib error", "<job_info><queue_info>", "<other/>"}) {
    EXPECT_THAT(error_from([&] { grid_engine()->read_queue(output); }), HasSubstr("no job list"));
  }
}

TEST(GridEngine, FindsOutWhyAJobFailed) {
  const auto inquire = [](const std::string& output) {
    QueueEntry entry;
    grid_engine()->read_inquiry(output, entry);
    return entry;
  };
  EXPECT_EQ(
      inquire("error reason 1: 01/02/2027 06:46:46 [1001:77]: can't open output file\n").reason,
      ": can't open output file");
  EXPECT_EQ(inquire("error_reason   1: 2026-03-02 06:46:46 [1001:77]: no such shell\n").reason,
            ": no such shell");
  EXPECT_EQ(inquire("failed       37  : qmaster enforced h_rt, h_cpu, or h_vmem limit\n").verdict,
            JobState::timed_out);
  EXPECT_EQ(inquire("failed       44  : execd enforced h_rt limit\n").verdict, JobState::timed_out);
  EXPECT_FALSE(inquire("failed       100 : assumedly after job\nexit_status  137\n").verdict);
}

TEST(GridEngine, WorksOutHowASiteCountsGpusAndMemory) {
  const Environment cases = {{"gpu gpu INT <= YES JOB 0 0\ngpu_mem gm MEMORY <= YES YES 0 0\nrmem "
                              "rmem MEMORY <= YES YES 0 0",
                              "-l gpu=3 -pe smp 3 -l rmem=342M USERS"},
                             {"ngpus g INT <= YES YES 0 0\nmem mem MEMORY <= YES JOB 0 0",
                              "-l ngpus=1 -pe smp 3 -l mem=1024M USERS"},
                             {"gpus g DOUBLE <= YES YES 0 0\nh_vmem h_vmem MEMORY <= YES YES 0 0",
                              "-l gpus=1.000 -pe smp 3 -l mem_free=342M USERS"}};
  for (const auto& [complexes, arguments] : cases) {
    const Survey survey =
        grid_engine()->read_survey({complexes, "gpu.q\n", "mpi\nsmp\n", "n1\n", "", ""});
    EXPECT_THAT(
        request(grid_engine(survey.settings), {.gpus = 3, .cpus = 3, .mem = ByteSize{k_gib}}),
        HasSubstr(arguments));
  }
}

TEST(GridEngine, CutsQsubShortOnlyWhereTheDefaultsMakeItWait) {
  const Environment cases = {{"-cwd -sync y\n", "timeout "},
                             {"-V\n-sync rx\n", "timeout "},
                             {"-sync no\n", "qsub "},
                             {"# -sync y\n-cwd\n", "qsub "}};
  for (const auto& [defaults, program] : cases) {
    const auto scheduler =
        grid_engine(grid_engine()->read_survey({"", "", "", "", "", defaults}).settings);
    EXPECT_THAT(request(scheduler, {}), testing::StartsWith(program));
    EXPECT_THAT(scheduler->launch_command({.resources = {.gpus = 1, .time = 90s}}),
                testing::Contains("qrsh"));
  }
}

TEST(RequestTemplates, NeverAskForMoreGpusThanTheUserDid) {
  const SiteSettings by_ratio{.gpu_request = Strings{"-l", "gpus={gpu_ratio}"}};
  EXPECT_THAT(request(grid_engine(by_ratio), {.gpus = 2, .cpus = 3}), HasSubstr("gpus=0.666 "));
  EXPECT_THAT(error_from([] { request(grid_engine(), {.cpus = 4}); }),
              HasSubstr("counts GPUs per core"));
}

TEST(RequestTemplates, UseTheSitesOwnWordsAndCommands) {
  const SiteSettings site{.scheduler_args = {"--qos={days}day"},
                          .gpu_type_request = Strings{"--gpus={gpus}", "-C", "{gpu_type}"},
                          .gpu_type_names = {{"a100", "L"}},
                          .mem_request = Strings{"--mem-per-gpu={mem_per_gpu}M"},
                          .nodes = {{.partition = "arm", .submit_command = {"ghbatch"}}}};
  EXPECT_THAT(request(slurm(site), {2, "a100", {}, ByteSize{k_gib}, 25h}),
              HasSubstr("--gpus=2 -C L --mem-per-gpu=512M --qos=2day USERS"));
  EXPECT_THAT(request(slurm(site), {.partition = "arm"}), testing::StartsWith("ghbatch "));
  EXPECT_THAT(error_from([] { request(grid_engine(), {.gpu_type = "a100"}); }),
              HasSubstr("set gpu_type_request"));
}

}  // namespace
}  // namespace gpurun

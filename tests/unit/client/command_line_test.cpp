#include "client/command_line.hpp"

#include "client/settings.hpp"
#include "common/files.hpp"
#include "tests/unit/support.hpp"

namespace gpurun {
namespace {

using testing::HasSubstr;

Invocation parse(const std::string& line) {
  return parse_command_line(split(line, ' ')).value();
}

TEST(CommandLine, TellsTheProgramsArgumentsFromGpurunsOptions) {
  const Environment cases = {
      {"submit ./a.out --gpus 2", "./a.out"},
      {"submit --gpus=2 ./a.out x", "./a.out x"},
      {"submit ./a.out x --gpus 2 y", "./a.out x y"},
      {"submit ./a.out --gpus 1 --gpus 2 -5 -.5 -", "./a.out -5 -.5 -"},
      {"submit ./a.out ls [1,2]  ++ --gpus 2", "./a.out ls [1,2]  ++"},
      {"submit ./a.out --gpus 2 -- --gpus 3 -- --help", "./a.out --gpus 3 -- --help"},
      {"submit --gpus 2 -- -odd", "-odd"},
      {"run --gpus 2 ./a.out --gpus 3 -- -h", "./a.out --gpus 3 -- -h"},
  };
  for (const auto& [line, command] : cases) {
    const JobSpec job = parse(line).job;
    EXPECT_EQ(job.resources.gpus, 2) << line;
    Strings words = {job.program};
    append(words, job.args);
    EXPECT_EQ(words, split(command, ' ')) << line;
  }
}

TEST(CommandLine, TakesOptionValuesAsTheyAreTyped) {
  const Invocation typed = parse(
      "submit a --scheduler-arg --exclusive --scheduler-arg=--qos=a,b --env LIST=[1,2] "
      "--env EMPTY= --env=EQ=a=b --name ls --module b --module a --mem 16G --time 1:30:00 -d");
  EXPECT_EQ(typed.command, submit_command);
  EXPECT_EQ(typed.job.scheduler_args, (Strings{"--exclusive", "--qos=a,b"}));
  EXPECT_EQ(typed.job.env, (Environment{{"LIST", "[1,2]"}, {"EMPTY", ""}, {"EQ", "a=b"}}));
  EXPECT_EQ(typed.job.name, "ls");
  EXPECT_EQ(typed.job.modules, (Strings{"b", "a"}));
  EXPECT_EQ(typed.job.resources.mem, ByteSize{16 * k_gib});
  EXPECT_EQ(typed.job.resources.time, 90min);
  EXPECT_TRUE(typed.detach);
  EXPECT_EQ(parse("submit a --name [x,y]").job.name, "[x,y]");
}

TEST(CommandLine, FindsEachCommandWhateverItsOperandIsCalled) {
  EXPECT_EQ(parse("logs -f last").command, logs_command);
  EXPECT_EQ(parse("gateway status --json").command, gateway_status_command);
  EXPECT_EQ(parse("site ls").command, site_ls_command);
  for (const std::string name : {"hpc", "login", "ls"}) {
    EXPECT_EQ(parse("site add " + name).command, site_add_command) << name;
    EXPECT_EQ(parse("site rm " + name).subject, name);
    EXPECT_EQ(parse("site show " + name).command, site_show_command) << name;
    EXPECT_EQ(parse("site show " + name).job.site, name);
  }
}

TEST(CommandLine, NamesTheMistakeAndTheNextStep) {
  const Environment cases = {
      {"submit a --size 5", "unknown option --size; if it is for the program, put it after --"},
      {"run --size a", "put it after the program's name"},
      {"submit a --gpus two", "--gpus: 'two' is not a whole number"},
      {"submit a --gpus 4294967297", "--gpus: "},
      {"submit a --time 90", "--time: '90' is not a duration"},
      {"submit a --mem", "see 'gpurun submit --help'"},
      {"submit a --env GPURUN_NEVER_SET", "write GPURUN_NEVER_SET=VALUE"},
      {"ls --state done", "use one of: staging, queued"},
      {"cancel", "see 'gpurun cancel --help'"},
      {"cancel 1 2", "see 'gpurun cancel --help'"},
      {"cancel 1 ls", "see 'gpurun cancel --help'"},
      {"site", "name a command: add, "},
      {"sumbit", "sumbit"},
  };
  for (const auto& entry : cases) {
    EXPECT_THAT(error_from([&] { parse(entry.first); }), HasSubstr(entry.second)) << entry.first;
  }
}

TEST(Settings, RankOptionsThenTheProjectThenTheUser) {
  const Scratch scratch;
  const Home home{scratch.path()};
  make_folders(scratch / "project/build");
  write_file(home.settings_file(),
             "gpus = 1\ncpus = 1\nsite = 'hpc'\nenv = {A = 'user', B = 'user'}");
  write_file(scratch / "project/gpurun.toml", "gpus = 2\ncpus = 2\nenv = {B = 'project'}");
  JobSpec job = parse("submit a --gpus 3 --env A=option").job;
  apply_defaults(job, load_settings(home, scratch / "project/build"));
  EXPECT_EQ(std::tie(job.resources.gpus, job.resources.cpus, job.site), std::tuple(3, 2, "hpc"));
  EXPECT_EQ(job.env, (Environment{{"A", "option"}, {"B", "project"}}));

  make_folders(scratch / "project/build/.git");
  EXPECT_EQ(load_settings(home, scratch / "project/build").cpus, 1);
}

TEST(Settings, LetNoProjectRunACommand) {
  const Scratch project;
  for (const char* line :
       {"setup = ['date']", "scheduler_args = ['-x']", "modules = ['a; date']"}) {
    write_file(project / "gpurun.toml", line);
    EXPECT_THAT(error_from([&] { load_settings({project / "home"}, project.path()); }),
                HasSubstr("gpurun.toml"));
  }
}

}  // namespace
}  // namespace gpurun

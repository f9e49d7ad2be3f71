#include "schema/job.hpp"
#include "schema/site.hpp"
#include "tests/unit/support.hpp"

namespace gpurun {
namespace {

using testing::HasSubstr;

InputFile file_at(const std::string& path) {
  return {{std::string(64, 'a'), 1}, path};
}

JobSpec sound_job() {
  return {.program = "a.out",
          .args = {"", "two words", "\xff", "$(date)"},
          .files = {file_at("a.out"), file_at("my data/..rows")},
          .env = {{"OMP_NUM_THREADS", "line\nbreak"}},
          .modules = {"libs/CUDA/11.8.0/binary"},
          .resources = {.gpus = 0, .partition = "gpu,gpu-h100"}};
}

TEST(Validation, LetsArgumentsAndValuesBeAnyBytes) {
  EXPECT_EQ(error_from([] { validate(sound_job()); }), "");
}

TEST(Validation, KeepsFilesInsideTheJobsFolder) {
  for (const char* path : {"", "/etc/passwd", "../up", "a/../../up", "./a", "a//b", "a/"}) {
    JobSpec job = sound_job();
    job.files.push_back(file_at(path));
    EXPECT_THAT(error_from([&] { validate(job); }), HasSubstr("not a plain path")) << path;
  }
}

TEST(Validation, NamesWhatIsWrongWithAJob) {
  const std::vector<std::pair<const char*, void (*)(JobSpec&)>> cases = {
      {"names no program", [](JobSpec& job) { job.program = ""; }},
      {"not among the job's files", [](JobSpec& job) { job.program = "b.out"; }},
      {"two of the job's files", [](JobSpec& job) { job.files.push_back(job.files[0]); }},
      {"send at most", [](JobSpec& job) { job.files.resize(k_max_files + 1); }},
      {"not a SHA-256", [](JobSpec& job) { job.files[1].sha256 = "../../token"; }},
      {"not a SHA-256", [](JobSpec& job) { job.stdin_file = Blob{std::string(64, 'A')}; }},
      {"NUL", [](JobSpec& job) { job.args.emplace_back("a\0b", 3); }},
      {"variable name", [](JobSpec& job) { job.env["A=B"] = ""; }},
      {"module name", [](JobSpec& job) { job.modules = {"cuda; date"}; }},
      {"module name", [](JobSpec& job) { job.modules = {"--force"}; }},
      {"partition", [](JobSpec& job) { job.resources.partition = "gpu -x"; }},
      {"GPU type", [](JobSpec& job) { job.resources.gpu_type = "a100:2"; }},
      {"--gpus -1", [](JobSpec& job) { job.resources.gpus = -1; }},
      {"--cpus 0", [](JobSpec& job) { job.resources.cpus = 0; }},
      {"time limit", [](JobSpec& job) { job.resources.time = 0s; }},
      {"1M or more", [](JobSpec& job) { job.resources.mem = ByteSize{k_kib}; }},
  };
  for (const auto& [message, spoil] : cases) {
    JobSpec job = sound_job();
    spoil(job);
    EXPECT_THAT(error_from([&] { validate(job); }), HasSubstr(message));
  }
}

TEST(Validation, TakesNoOptionOrCommandForAnSshDestination) {
  for (const char* good : {"login", "me@login.example", "ssh://me@[::1]:2222", R"(AD\me@login)"}) {
    EXPECT_EQ(error_from([&] { validate(SiteSettings{.ssh = good}); }), "");
  }
  for (const char* bad : {"", "-v", "login date", "me@`date`"}) {
    EXPECT_THAT(error_from([&] { validate(SiteSettings{.ssh = bad}); }),
                HasSubstr("not an SSH destination"));
  }
}

TEST(Validation, KeepsSiteNamesFitForFileNames) {
  EXPECT_EQ(error_from([] { validate_site_name("hpc-2.old_one"); }), "");
  for (const std::string& name : Strings{"", "..", ".hpc", "-x", "a/b", std::string(65, 'a')}) {
    EXPECT_THAT(error_from([&] { validate_site_name(name); }), HasSubstr("not a valid site name"));
  }
}

TEST(Templates, FillOnlyTheirOwnPlaceholders) {
  const Environment values = {{"gpus", "{cpus}"}, {"cpus", "4"}};
  EXPECT_EQ(fill_template("{gpus}/{cpus} ${HOME} {} {a b} {", values),
            "{cpus}/4 ${HOME} {} {a b} {");
  EXPECT_THAT(error_from([&] { fill_template("{gpu}", values); }), HasSubstr("cpus, gpus"));
}

}  // namespace
}  // namespace gpurun

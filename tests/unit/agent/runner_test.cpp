// What the runner gives a program: its GPUs, line buffering and stdin.
#include "agent/runner/gpu_choice.hpp"
#include "agent/runner/line_buffering.hpp"
#include "agent/runner/program_input.hpp"
#include "common/files.hpp"
#include "common/process.hpp"
#include "common/system.hpp"
#include "tests/unit/common/waiting.hpp"

namespace gpurun {
namespace {

const char* const k_visible = "CUDA_VISIBLE_DEVICES";

/// On a node whose nvidia-smi lists one GPU for each figure of memory in use.
class Node {
 public:
  explicit Node(const std::vector<int>& used_mib) {
    std::string script = "#!/bin/sh\n";
    for (size_t index = 0; index < used_mib.size(); ++index) {
      script += formatted("echo '{}, GPU-{}, {}, [N/A], 460.32.03, Tesla K80, 11441'\n", index,
                          random_hex(16), used_mib[index]);
    }
    write_file(m_bin / "nvidia-smi", script, k_private_program);
  }

  GpuChoice choose(int count, const Environment& scheduler, const Environment& job = {},
                   GpuOwner owner = GpuOwner::scheduler) const {
    NvidiaSmi nvidia_smi(Environment{{"PATH", m_bin.path()}});
    return result_of(choose_gpus(count, owner, scheduler, job, nvidia_smi));
  }

 private:
  Scratch m_bin;
};

TEST(GpuChoice, FollowsEveryFormOfGrant) {
  const Node node(std::vector(8, 0));
  const std::vector<Strings> cases = {{k_visible, "3,5", "3,5"},
                                      {"SGE_GPU", "2,0,6", "2,0,6"},
                                      {"SGE_HGR_gpu", "1 3", "1,3"},
                                      {"SGE_HGR_cuda", "6", "6"},
                                      {"SGE_HGR_gpu_card", "gpu4 gpu7", "4,7"},
                                      {"SGE_HGR_GPUS", "/dev/nvidia2", "2"},
                                      {"SGE_HGR_gpu", "GPU-5fd8-01 MIG-77", "GPU-5fd8-01,MIG-77"}};
  for (const Strings& grant : cases) {
    const int count = static_cast<int>(split(grant[2], ',').size());
    EXPECT_EQ(node.choose(count, {{grant[0], grant[1]}}).variables.at(k_visible), grant[2]);
  }
  EXPECT_EQ(node.choose(0, {{k_visible, "3"}}).variables.at(k_visible), "");
}

TEST(GpuChoice, SchedulersNumbersAreByBus) {
  for (const char* name : {k_visible, "SGE_GPU"}) {
    EXPECT_EQ(variable(Node({0, 0}).choose(1, {{name, "1"}}).variables, "CUDA_DEVICE_ORDER"),
              "PCI_BUS_ID")
        << name;
  }
}

TEST(GpuChoice, TakesNoAmountForADevice) {
  EXPECT_THAT(
      granted_by_grid_engine(
          {{"SGE_HGR_gpu", "1.000000"}, {"SGE_HGR_gpu_mem", "16G"}, {"SGE_HGR_slots", "4"}}),
      testing::IsEmpty());
}

TEST(GpuChoice, RenumbersWhereACgroupHidesTheOtherDevices) {
  EXPECT_EQ(Node({0, 0}).choose(2, {{"SGE_HGR_gpu", "5 6"}}).variables.at(k_visible), "0,1");
}

TEST(GpuChoice, BelievesStartUpFilesOnlyWhereThereIsNoScheduler) {
  const Node node({0, 0});
  const Environment profile = {{k_visible, "1"}};
  EXPECT_EQ(node.choose(1, {{k_visible, "0"}}, profile).variables.at(k_visible), "0");
  EXPECT_EQ(node.choose(1, {}, profile, GpuOwner::user).variables.at(k_visible), "1");
}

TEST(GpuChoice, PicksTheIdlestThatNoOtherJobHolds) {
  const Node node({9000, 3, 400});
  {
    const GpuChoice first = node.choose(1, {});
    EXPECT_EQ(first.variables.at(k_visible), "1");
    EXPECT_EQ(node.choose(2, {}).variables.at(k_visible), "2,0");
  }
  EXPECT_EQ(node.choose(1, {}).variables.at(k_visible), "1");
  EXPECT_THAT(error_from([&] { node.choose(4, {}); }), testing::HasSubstr("has 3; lower --gpus"));
}

class LineBuffering : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    const Command compile{.argv = {"cc", GetParam(), "-fPIE", "-xc", "-", "-o", program}};
    const CommandResult result = result_of(capture(compile, R"(
        #include <stdio.h>
        #include <unistd.h>
        int main(void) { printf("%s\nunfinished", "line"); _exit(0); })",
                                                   5min));
    ASSERT_EQ(result.status, 0) << result.err;
  }

  std::string output(const Environment& environment) const {
    const Command command{.argv = {program}, .environment = environment};
    return result_of(capture(command, "", 1min)).out;
  }

  Scratch scratch;
  Path program = scratch / "a.out";
};

TEST_P(LineBuffering, SavesWholeLinesFromASuddenEnd) {
  ASSERT_EQ(output({}), "");
  const std::string before = read_file(program).value();
  Environment environment;
  const LineBufferPreload preload(scratch.path());
  preload.add_to(environment);
  buffer_static_program_by_line(program);
  EXPECT_EQ(output(environment), "line\n");
  EXPECT_EQ(read_file(program) != before, contains(GetParam(), "static"));
}

INSTANTIATE_TEST_SUITE_P(Linked, LineBuffering, testing::Values("-static", "-static-pie", "-pie"));

TEST(StaticLineBuffering, LeavesOtherFilesAlone) {
  const Scratch scratch;
  for (const std::string& bytes :
       Strings{"", "#!/bin/sh\n", "\177ELF\2", "\177ELF\2" + std::string(200, '\xff')}) {
    write_file(scratch / "file", bytes);
    buffer_static_program_by_line(scratch / "file");
    EXPECT_EQ(read_file(scratch / "file"), bytes);
  }
}

TEST(ProgramInput, FeedsEachByteOnceHoweverOrdersRepeat) {
  uint64_t taken = 0;
  const auto input = std::make_shared<ProgramInput>([&](uint64_t offset) { taken = offset; });
  input->add({.offset = 0}, "abc");
  input->add({.offset = 0}, "ab");
  input->add({.offset = 2}, "cde");
  Pipe pipe = make_pipe();
  input->feed(std::move(pipe.write_end));
  AsyncFd program(std::move(pipe.read_end));
  input->add({.offset = 5, .last = true}, "");
  input->add({.offset = 5}, "late");
  EXPECT_EQ(result_of(read_until_end(program)), "abcde");
  EXPECT_EQ(std::exchange(taken, 0), 5);
  input->add({.offset = 0}, "abcde");
  EXPECT_EQ(taken, 5) << "a sender that starts over has to hear it again";
}

}  // namespace
}  // namespace gpurun

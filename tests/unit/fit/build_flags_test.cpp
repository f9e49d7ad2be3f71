#include "common/fit/build_flags.hpp"

#include "tests/unit/fit/cases.hpp"

namespace gpurun {
namespace {

using Nodes = std::vector<NodeFacts>;
using Kinds = std::vector<NodeKind>;

Compiler nvcc(int major, int minor) {
  return {{major, minor}, "x86_64"};
}

TEST(Flags, GiveMachineCodeForEachGpu) {
  const auto build = nvcc_flags(Nodes{stanage("h100"), stanage(), stanage()}, nvcc(12, 9));
  EXPECT_THAT(build.flags, ElementsAre("-gencode", "arch=compute_80,code=sm_80", "-gencode",
                                       "arch=compute_90,code=sm_90"));
  EXPECT_THAT(build.obstacles, IsEmpty());
}

TEST(Flags, GivePtxForAGpuNewerThanTheCompiler) {
  EXPECT_THAT(nvcc_flags(Nodes{stanage("h100")}, nvcc(11, 7)).flags,
              ElementsAre("-gencode", "arch=compute_86,code=compute_86"));
}

TEST(Flags, AddPtxWhereOtherModelsMayHide) {
  EXPECT_THAT(nvcc_flags(Kinds{{.seen = {stanage("GTX 1080")}}}, nvcc(12, 0)).flags,
              ElementsAre("-gencode", "arch=compute_61,code=sm_61", "-gencode",
                          "arch=compute_61,code=compute_61"));
}

TEST(Flags, ServeWhatTheyCanAndExplainTheRest) {
  const auto build = nvcc_flags(Kinds{{"gpu", "v100"}, {"gpu", "a100"}}, nvcc(13, 0));
  EXPECT_THAT(build.flags, ElementsAre("-gencode", "arch=compute_80,code=sm_80"));
  EXPECT_THAT(build.obstacles, ElementsAre("nvcc 13.0 is too new for the v100 (sm_70)"));
}

TEST(Flags, AreNoneForAnOldDriverOrAnotherArchitecture) {
  const auto build = nvcc_flags(Nodes{stanage(), daint()}, nvcc(13, 0));
  EXPECT_THAT(build.flags, IsEmpty());
  EXPECT_THAT(build.obstacles, ElementsAre(HasSubstr("up to 12.0"), HasSubstr("aarch64")));
}

TEST(Flags, AreNoneWithNoReasonIfNothingIsKnown) {
  const auto build = nvcc_flags(Kinds{{"gpu"}}, nvcc(13, 0));
  EXPECT_THAT(build.flags, IsEmpty());
  EXPECT_THAT(build.obstacles, IsEmpty());
}

std::string best_build(const NodeFacts& node) {
  const Toolkit best = toolkits_for_building(node).at(0);
  const Compiler compiler{parse_version(best.version).value(), node.architecture.value_or("")};
  return best.module.value() + " " + join(nvcc_flags(std::vector{node}, compiler).flags, " ");
}

TEST(NodeBuild, UsesTheNewestToolkitThatTheDriverRuns) {
  EXPECT_EQ(best_build(sharc()), "libs/CUDA/11.3.0/binary -gencode arch=compute_37,code=sm_37");
  EXPECT_EQ(best_build(bessemer()), "CUDA/10.1.243 -gencode arch=compute_70,code=sm_70");
  EXPECT_EQ(best_build(stanage("h100")), "CUDA/12.1.1 -gencode arch=compute_90,code=sm_90");
  EXPECT_EQ(best_build(daint()), "cuda/12.9.0 -gencode arch=compute_90,code=sm_90");
}

TEST(NodeBuild, SkipsToolkitsThatDroppedTheGpu) {
  EXPECT_EQ(best_build(node_with("v100", "580.65.06", "cuda/12.8.1 cuda/13.0")),
            "cuda/12.8.1 -gencode arch=compute_70,code=sm_70");
  EXPECT_THAT(toolkits_for_building(node_with("v100", "580.65.06", "cuda/13.0")), IsEmpty());
}

TEST(NodeBuild, ForAnUnknownGpuUsesPtxThatTheDriverCompiles) {
  EXPECT_EQ(best_build(stanage("Graphics Device")), "CUDA/12.0.0 ");
}

TEST(NodeBuild, MayUseANewerToolkitThatBringsItsOwnLibcuda) {
  auto node = bessemer();
  node.toolkits.back().forward_compatible = true;
  EXPECT_THAT(best_build(node), HasSubstr("CUDAcore/11.1.1"));
}

}  // namespace
}  // namespace gpurun

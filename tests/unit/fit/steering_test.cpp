#include "common/fit/steering.hpp"

#include "tests/unit/fit/cases.hpp"

namespace gpurun {
namespace {

constexpr Timestamp k_now{std::chrono::days(20'000)};

NodeKind visited(const std::string& partition, const std::optional<std::string>& gpu_type,
                 const std::vector<NodeFacts>& seen, Duration age = 1h) {
  return {partition, gpu_type, seen, k_now - age};
}

NodeFacts recent(const std::string& gpu) {
  return node_with(gpu, "580.65.06");
}

ProgramFacts only_sm_80() {
  return built_with("12.4", {{"sm_80"}});
}

KindChoice choose(const ProgramFacts& program, const std::vector<NodeKind>& kinds,
                  const Placement& wanted = {}, const FitContext& context = {}) {
  return choose_kind(program, {}, kinds, wanted, context, k_now);
}

TEST(Steering, LeavesAJobAloneThatMayFitEverywhere) {
  for (const auto& kinds :
       std::vector<std::vector<NodeKind>>{{}, {{"gpu", "a100"}, {"gpu", "a40"}, {"other"}}}) {
    const auto choice = choose(only_sm_80(), kinds);
    EXPECT_THAT(choice.problems, IsEmpty());
    EXPECT_FALSE(choice.steer_to);
  }
}

TEST(Steering, GoesByGpuNamesAlone) {
  const auto choice = choose(only_sm_80(), {{"gpu", "v100"}, {"gpu", "a100"}});
  EXPECT_EQ(choice.steer_to, (Placement{"gpu", "a100"}));
  EXPECT_THAT(choice.notes, ElementsAre(HasSubstr("--partition gpu --gpu-type a100")));
  EXPECT_THAT(choose(only_sm_80(), {{"gpu", "v100"}}).problems,
              ElementsAre(HasSubstr("-gencode arch=compute_70,code=sm_70")));
}

TEST(Steering, PrefersAKnownFitThenMachineCodeThenTheSitesOrder) {
  const auto program = built_with("12.4", {{"sm_80"}, {"compute_80"}, "8.4"});
  std::vector<NodeKind> kinds{{"a", "v100"}, {"b", "h100"}};
  EXPECT_EQ(choose(program, kinds).steer_to, (Placement{"b", "h100"}));
  kinds.push_back({"c", "a100"});
  kinds.push_back({"d", "a100"});
  EXPECT_EQ(choose(program, kinds).steer_to, (Placement{"c", "a100"}));
  kinds.push_back(visited("e", "h100", {recent("h100")}));
  EXPECT_EQ(choose(program, kinds).steer_to, (Placement{"e", "h100"}));
  kinds.push_back(visited("f", "a40", {recent("a40")}));
  EXPECT_EQ(choose(program, kinds).steer_to, (Placement{"f", "a40"}));
}

TEST(Steering, NamesWhatTheUsersOwnChoiceRuledOut) {
  const std::vector kinds{visited("gpu", "a100", {stanage()}),
                          visited("gpu-h100", "h100", {stanage("NVIDIA H100 PCIe")})};
  for (const auto& wanted : {Placement{"gpu-h100"}, Placement{{}, "H100"}}) {
    EXPECT_THAT(choose(only_sm_80(), kinds, wanted).problems,
                ElementsAre(HasSubstr("code=sm_90"),
                            "as it is, it runs with `--partition gpu --gpu-type a100`"));
  }
}

TEST(Steering, ARequestOutsideTheKnownKindsIsJudgedByItsGpuName) {
  const std::vector<NodeKind> kinds{{"gpu", "v100"}};
  EXPECT_THAT(choose(only_sm_80(), kinds, {"private"}).problems, IsEmpty());
  EXPECT_EQ(choose(only_sm_80(), kinds, {"gpu,private"}).steer_to, (Placement{"private"}));
  EXPECT_THAT(choose(only_sm_80(), kinds, {"private", "p100"}).problems,
              ElementsAre(HasSubstr("sm_60")));
}

TEST(Steering, OnlyFreshFactsRefuse) {
  const auto aged = [](Duration age) {
    return choose(default_cuda_13(), {visited("gpu", "a100", {stanage()}, age)});
  };
  EXPECT_THAT(aged(k_facts_lifetime - 1h).problems, Contains(HasSubstr("needs driver 580")));
  EXPECT_THAT(aged(-12h).problems, Contains(HasSubstr("needs driver 580")));
  EXPECT_THAT(aged(k_facts_lifetime).problems, IsEmpty());
  EXPECT_THAT(aged(k_facts_lifetime).notes, Contains(HasSubstr("needs driver 580")));
}

TEST(Steering, AGpuNameNeverGrowsStale) {
  EXPECT_THAT(choose(only_sm_80(), {visited("gpu", "v100", {bessemer()}, 1000h)}).problems,
              ElementsAre(AllOf(HasSubstr("no machine code"), Not(HasSubstr("driver")))));
}

TEST(Steering, APoolLikeMyriadsMayHideOtherModels) {
  auto pool = visited("gpu", std::nullopt, {recent("Tesla V100")});
  EXPECT_THAT(choose(only_sm_80(), {pool}).problems, IsEmpty());
  EXPECT_EQ(choose(only_sm_80(), {pool, {"new"}}).steer_to, (Placement{"new"}));
  pool.all_models_seen = true;
  EXPECT_THAT(choose(only_sm_80(), {pool}).problems, ElementsAre(HasSubstr("code=sm_70")));
}

TEST(Steering, APoolSharesItsDriverAndArchitecture) {
  EXPECT_THAT(choose(only_sm_80(), {visited("gpu", std::nullopt, {sharc()})}).problems,
              Contains(HasSubstr("install CUDA 11.8")));
  EXPECT_THAT(choose(only_sm_80(), {visited("gh", std::nullopt, {daint()})}).problems,
              Contains(HasSubstr("aarch64")));
}

TEST(Steering, OneNodeThatFitsKeepsAKindOpen) {
  const auto choice =
      choose(default_cuda_13(), {visited("gpu", "a100", {stanage(), recent("a100")})});
  EXPECT_THAT(choice.problems, IsEmpty());
  EXPECT_THAT(choice.notes, Contains(HasSubstr("needs driver 580")));
}

TEST(Steering, ANodeThatShowedNoGpuRefusesOnlyIfItIsTheOnlyOne) {
  const std::vector kinds{visited("gpu", std::nullopt, {{.has_gpu = false}})};
  EXPECT_THAT(choose(only_sm_80(), kinds).problems, IsEmpty());
  EXPECT_THAT(choose(only_sm_80(), kinds, {}, {.local = true}).problems,
              ElementsAre(HasSubstr("no NVIDIA GPU")));
}

TEST(Steering, AJobWithNoGpuIsNotJudgedByGpuNodes) {
  const auto choice =
      choose(only_sm_80(), {visited("gh", "gh200", {daint()})}, {}, {.wants_gpu = false});
  EXPECT_THAT(choice.problems, IsEmpty());
  EXPECT_FALSE(choice.steer_to);
}

TEST(Steering, ALibraryMustTravelOnlyIfEveryNodeLacksIt) {
  const auto choice = choose_kind(
      only_sm_80(), {on_laptop("libcudart.so.12"), on_laptop("libcublas.so.12")},
      {visited("a", "a100", {stanage()}), visited("b", "a100", {recent("a100")})}, {}, {}, k_now);
  EXPECT_THAT(choice.ship, ElementsAre("libcudart.so.12"));
  EXPECT_THAT(choice.maybe_ship, ElementsAre("libcublas.so.12"));
}

}  // namespace
}  // namespace gpurun

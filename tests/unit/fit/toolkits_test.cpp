#include "tests/unit/fit/cases.hpp"

namespace gpurun {
namespace {

Fit check_toolkits(const std::string& cuda, const NodeFacts& node,
                   const std::vector<Library>& libraries = {}) {
  const ProgramFacts program{
      .architecture = "x86_64", .cuda_version = cuda, .cuda_runtime = CudaRuntime::shared};
  return check_fit(program, libraries, node, {});
}

Strings ranked(const std::string& cuda, const NodeFacts& node,
               const std::vector<Library>& libraries = {}) {
  return modules_of(check_toolkits(cuda, node, libraries).toolkits);
}

TEST(Toolkits, TheSameReleaseComesFirstThenNewerThenOlder) {
  EXPECT_THAT(ranked("11.1", sharc()),
              ElementsAre("libs/CUDA/11.1.1/binary", "libs/CUDA/11.2.0/binary",
                          "libs/CUDA/11.3.0/binary", "libs/CUDA/11.0.2/binary"));
  EXPECT_THAT(ranked("12.4", stanage()), ElementsAre("CUDA/12.1.1", "CUDA/12.0.0"));
}

TEST(Toolkits, WithOnlyTheMajorVersionKnownTheNewestComesFirst) {
  EXPECT_THAT(ranked("12", stanage()), ElementsAre("CUDA/12.1.1", "CUDA/12.0.0"));
}

TEST(Toolkits, ThoseTooNewForTheDriverAreLeftOutAndBundlesComeLate) {
  EXPECT_THAT(ranked("10.1", bessemer()),
              ElementsAre("CUDA/10.1.243", "CUDA/10.1.105-GCC-8.2.0-2.31.1", "fosscuda/2019b",
                          "CUDA/10.0.130"));
}

TEST(Toolkits, APlainFolderServesLikeAModule) {
  auto node = node_with("Tesla M2090", "304.54");
  node.toolkits = {toolkit_in_folder("/usr/local/cuda-5.0").value()};
  const auto fit = check_toolkits("5.0", node, {on_laptop("libcudart.so.5.0")});
  EXPECT_EQ(fit.toolkits.at(0).path, "/usr/local/cuda-5.0");
  EXPECT_THAT(fit.ship, IsEmpty());
}

TEST(Toolkits, ContentsCountForMoreThanTheVersion) {
  auto node = node_with("a100", "550.54", "cuda/12.1 cuda/12.2");
  node.toolkits.front().libraries = Strings{"libcudart.so.12"};
  EXPECT_THAT(ranked("12.1", node, {on_laptop("libcufft.so.11")}),
              ElementsAre("cuda/12.2", "cuda/12.1"));
}

TEST(Shipping, ALibraryComesFromTheModuleThatWillHaveIt) {
  const auto fit = check_toolkits("12.4", stanage(), {on_laptop("libcublas.so.12")});
  EXPECT_THAT(fit.ship, IsEmpty());
  EXPECT_THAT(fit.maybe_ship, IsEmpty());
}

TEST(Shipping, ALibraryOfAnotherMajorReleaseTravelsIfTheDriverServesIt) {
  const auto fit = check_toolkits("13.0", node_with("h100", "580.65.06", "CUDA/12.4.0"),
                                  {on_laptop("libcublasLt.so.13")});
  EXPECT_THAT(fit.problems, IsEmpty());
  EXPECT_THAT(fit.toolkits, IsEmpty());
  EXPECT_THAT(fit.ship, ElementsAre("libcublasLt.so.13"));
}

TEST(Shipping, TheRuntimeTravelsRatherThanUseAnOlderOne) {
  EXPECT_THAT(check_toolkits("12.4", stanage(), {on_laptop("libcudart.so.12")}).ship,
              ElementsAre("libcudart.so.12"));
  EXPECT_THAT(check_toolkits("12.1", stanage(), {on_laptop("libcudart.so.12")}).ship, IsEmpty());
  EXPECT_THAT(check_toolkits("12.4", stanage(), {not_on_laptop("libcudart.so.12")}).ship,
              IsEmpty());
}

TEST(Shipping, LibrariesOfTwoMajorReleasesAreNotMixed) {
  const auto fit = check_toolkits("13.0", node_with("h100", "580.65.06", "CUDA/12.4.0"),
                                  {on_laptop("libcusolver.so.12"), on_laptop("libcusparse.so.12")});
  EXPECT_THAT(fit.ship, ElementsAre("libcusolver.so.12", "libcusparse.so.12"));
}

TEST(Shipping, IsOpenWhereFactsAreMissing) {
  EXPECT_THAT(check_toolkits("12.1", {}, {on_laptop("libcublas.so.12")}).maybe_ship,
              ElementsAre("libcublas.so.12"));
  const auto fit = check_toolkits("12.1", stanage(), {on_laptop("libcudnn.so.9")});
  EXPECT_THAT(fit.maybe_ship, ElementsAre("libcudnn.so.9"));
  EXPECT_THAT(modules_of(fit.toolkits), ElementsAre("CUDA/12.1.1", "CUDA/12.0.0"));
}

TEST(Shipping, ALibraryThatNobodyHasIsAProblemOnceTheNodeIsKnown) {
  auto node = node_with("h100", "580.65.06", "CUDA/12.4.0");
  const std::vector libraries{not_on_laptop("libcublas.so.13")};
  EXPECT_THAT(check_toolkits("13.0", node, libraries).problems,
              ElementsAre(HasSubstr("libcublas.so.13")));

  node.libraries.reset();
  EXPECT_THAT(check_toolkits("13.0", node, libraries).problems, IsEmpty());

  node.libraries = Strings{"libcublas.so.13"};
  EXPECT_THAT(check_toolkits("13.0", node, libraries).problems, IsEmpty());
  EXPECT_THAT(check_toolkits("13.0", node, libraries).ship, IsEmpty());
}

}  // namespace
}  // namespace gpurun

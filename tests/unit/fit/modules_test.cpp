// The samples are output of Environment Modules 5.2 and Lmod 8.6, unless they say otherwise.
#include "tests/unit/fit/cases.hpp"

namespace gpurun {
namespace {

using Choices = std::vector<Strings>;

TEST(Listing, ReadsEveryNaming) {
  const std::map<std::string, std::string> versions{{"libs/CUDA/7.5.18/binary", "7.5.18"},
                                                    {"CUDA/10.0.130", "10.0.130"},
                                                    {"CUDA/10.1.105-GCC-8.2.0-2.31.1", "10.1.105"},
                                                    {"CUDAcore/11.0.2", "11.0.2"},
                                                    {"fosscuda/2019b", "10.1"},
                                                    {"cuda/11.8.0/gnu-10.2.0", "11.8.0"},
                                                    {"cuda/7.5", "7.5"},
                                                    {"cuda/12.9.0", "12.9.0"},
                                                    {"cuda-12.4", "12.4"},
                                                    {"nvidia/cuda/12.2", "12.2"},
                                                    {"cudatoolkit/23.9_12.2", "12.2"},
                                                    {"cuda11.8/toolkit/11.8.0", "11.8"},
                                                    {"cuda/12.1.1-x7ab3cd", "12.1.1"}};
  for (const auto& [module, version] : versions) {
    const auto toolkits = toolkits_in_listing(module + "\n");
    ASSERT_THAT(modules_of(toolkits), ElementsAre(module));
    EXPECT_EQ(toolkits.front().version, version);
  }
}

TEST(Listing, LeavesOutWhatOnlyUsesCuda) {
  EXPECT_THAT(modules_of(toolkits_in_listing(
                  "cuDNN/8.9.2.26-CUDA-12.1.1\nNCCL/2.18.3-GCCcore-12.3.0-CUDA-12.1.1\n"
                  "OpenMPI/4.1.4-NVHPC-22.7-CUDA-11.7.0\nUCX-CUDA/1.14.1\nCUDA-Samples/12.1\n"
                  "libs/cudnn/7.5.0.56/binary-cuda-10.0.130\ncudnn/8.2.1/cuda-11.3\nPyCUDA/2020.1\n"
                  "openmpi/cuda/4.1.1\ncuda11.8/blas/11.8.0\ncuda-q/0.9\nfosscuda/2099a\ncuda\n"
                  "cuda/.11.0\ncuda/12.0;reboot\n/opt/cuda/12.1:\n")),
              IsEmpty());
}

TEST(Listing, IgnoresTheMarksOfEnvironmentModules) {
  EXPECT_THAT(modules_of(toolkits_in_listing(R"(/opt/modules:
compilers/gnu
CUDA/10.0.130 <L>
CUDA/10.1.243(default)
cuda/11.8.0/gnu-10.2.0
CUDA/old(@)
cuDNN/7.6.4.38-CUDA-10.0.130
libs/CUDA/9.1.85/binary
)")),
              ElementsAre("libs/CUDA/9.1.85/binary", "CUDA/10.0.130", "CUDA/10.1.243",
                          "cuda/11.8.0/gnu-10.2.0"));
}

TEST(Listing, IgnoresTheFoldersAndAliasesOfLmod) {
  const std::string listing = R"(CUDA/old(@CUDA/10.0.130)
/opt/modules:
CUDA/
CUDA/10.0.130
cuda/11.8.0/
cuda/11.8.0/gnu-10.2.0
libs/CUDA/9.1.85/
libs/CUDA/9.1.85/binary
)";
  EXPECT_THAT(modules_of(toolkits_in_listing(listing + listing)),
              ElementsAre("libs/CUDA/9.1.85/binary", "CUDA/10.0.130", "cuda/11.8.0/gnu-10.2.0"));
}

TEST(Folder, NameTellsTheVersion) {
  const auto toolkit = toolkit_in_folder("/usr/local/cuda-5.0").value();
  EXPECT_EQ(toolkit.version, "5.0");
  EXPECT_EQ(toolkit.path, "/usr/local/cuda-5.0");
  EXPECT_EQ(toolkit.module, std::nullopt);
  EXPECT_EQ(toolkit_in_folder("/opt/my apps/CUDA/12.4.1/").value().version, "12.4.1");
  for (const auto* other : {"/usr/local/cuda", "/usr/local/cudnn-8.0", "/opt/gcc/12.2", "/", ""}) {
    EXPECT_FALSE(toolkit_in_folder(other)) << other;
  }
}

TEST(Prerequisites, FromAFailedLoadUnderEnvironmentModules) {
  EXPECT_EQ(read_prerequisites(R"(Loading cuda/11.8.0/gnu-10.2.0
  ERROR: Module cannot be loaded due to missing prereq.
    HINT: the following module must be loaded first: gcc-libs/10.2.0
)")
                .load,
            (Choices{{"gcc-libs/10.2.0"}}));
  EXPECT_EQ(read_prerequisites(R"(Loading cuda/11.8.0/gnu-10.2.0
  ERROR: Module cannot be loaded due to missing prereq.
    HINT: at least one of the following modules must be loaded first:
    compilers/gnu compilers/intel
)")
                .load,
            (Choices{{"compilers/gnu"}, {"compilers/intel"}}));
}

TEST(Prerequisites, IncludeWhatConflictsAsOnMyriad) {
  const auto found = read_prerequisites(R"(Loading gcc-libs/10.2.0
  ERROR: Module cannot be loaded due to a conflict.
    HINT: Might try "module unload gcc-libs" first.

Loading cuda/11.8.0/gnu-10.2.0
  ERROR: Load of requirement gcc-libs/10.2.0 failed
)");
  EXPECT_THAT(found.unload, ElementsAre("gcc-libs"));
  EXPECT_EQ(found.load, (Choices{{"gcc-libs/10.2.0"}}));
}

// In the form that sites' documentation quotes.
TEST(Prerequisites, FromAFailedLoadUnderVersion3) {
  EXPECT_EQ(
      read_prerequisites("cuda/9.0(7):ERROR:151: Module 'cuda/9.0' depends on one of the module(s) "
                         "'gcc/6.3 gcc/4.9'\ncuda/9.0(7):ERROR:102: Tcl command execution failed: "
                         "prereq gcc\n")
          .load,
      (Choices{{"gcc/6.3"}, {"gcc/4.9"}}));
  EXPECT_THAT(read_prerequisites("cuda/9.0(9):ERROR:150: Module 'cuda/9.0' conflicts with the "
                                 "currently loaded module(s) 'cuda/8.0'\n")
                  .unload,
              ElementsAre("cuda/8.0"));
}

TEST(Prerequisites, FromAFailedLoadUnderLmod) {
  const auto read = [](const std::string& message) {
    return read_prerequisites("Lmod has detected the following error: Cannot load module " +
                              message + "\n\nWhile processing the following module(s):\n");
  };
  EXPECT_EQ(
      read("\"CUDA/12.1.1\"\nwithout these module(s) loaded:\n   gcc/12.2.0 ncarenv/23.09").load,
      (Choices{{"gcc/12.2.0", "ncarenv/23.09"}}));
  EXPECT_EQ(read("\"CUDA/12.0.0\". At\nleast one of these module(s) must be loaded:\n"
                 "   gcc/12.2.0 ncarenv")
                .load,
            (Choices{{"gcc/12.2.0"}, {"ncarenv"}}));
  EXPECT_EQ(
      read("\"CUDA/11.8.0\"\nwithout these module(s) loaded:\n   atleast(\"gcc\",\"12\")").load,
      (Choices{{"gcc"}}));
  EXPECT_THAT(read("\"CUDA/11.7.0\"\nbecause these module(s) are loaded:\n   gcc").unload,
              ElementsAre("gcc"));
}

TEST(Prerequisites, FromAHierarchyAsOnDerecho) {
  const auto read = [](const std::string& lines) {
    return read_prerequisites(
               "\n  cuda: cuda/12.2.1\n\n    You will need to load all module(s) on any one of the "
               "lines below before the \"cuda/12.2.1\" module is available to load.\n\n" +
               lines + " \n    Help:\n      The toolkit\n")
        .load;
  };
  EXPECT_EQ(read("      ncarenv/23.09\n      ncarenv/24.12\n"),
            (Choices{{"ncarenv/24.12"}, {"ncarenv/23.09"}}));
  EXPECT_EQ(read("      ncarenv/23.09  nvhpc/23.7\n"), (Choices{{"ncarenv/23.09", "nvhpc/23.7"}}));
}

TEST(Prerequisites, AreNoneInOtherText) {
  for (const auto* text : {"", "    This module can be loaded directly: module load CUDA/12.1.1\n",
                           "must be loaded first: $HOME `id` -f\n", "must be loaded first:"}) {
    EXPECT_THAT(read_prerequisites(text).load, IsEmpty()) << text;
  }
}

TEST(Prerequisites, OfferABoundedNumberOfAlternatives) {
  std::string said;
  for (int line = 0; line < 40; ++line) {
    said += formatted("HINT: one must be loaded first: a{0} b{0}\n", line);
  }
  EXPECT_EQ(read_prerequisites(said).load.size(), 8);
}

}  // namespace
}  // namespace gpurun

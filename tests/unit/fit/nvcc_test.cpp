// Holds the table of targets against the nvcc that is installed.
#include "common/fit/build_flags.hpp"
#include "common/process.hpp"
#include "tests/unit/fit/cases.hpp"
#include "tests/unit/support.hpp"

namespace gpurun {
namespace {

Task<> capture_into(Command command, CommandResult& result) {
  result = co_await capture(command, std::string(), 120s);
}

CommandResult run_nvcc(Strings arguments) {
  arguments.insert(arguments.begin(), "nvcc");
  CommandResult result;
  complete(capture_into({.argv = arguments}, result));
  return result;
}

TEST(InstalledNvcc, AcceptsTheFlagsForEveryGpuAndRejectsTheGpusSaidToBeTooOld) {
  const auto banner = run_nvcc({"--version"});
  if (banner.status != 0) {
    ASSERT_EQ(std::getenv("CI"), nullptr) << "CI must have nvcc";
    GTEST_SKIP() << "nvcc is not installed";
  }
  const auto version = parse_version(banner.out.substr(banner.out.find(", V") + 3)).value();

  for (const auto& capability :
       words("2.0 3.0 3.5 3.7 5.0 5.2 5.3 6.0 6.1 6.2 7.0 7.2 7.5 8.0 8.6 8.7 8.9 9.0 10.0 10.3 "
             "11.0 12.0 12.1 15.0")) {
    const std::vector<NodeFacts> nodes{{.gpus = {{"gpu", capability}, {"unknown"}}}};
    auto [arguments, obstacles] = nvcc_flags(nodes, {version, "x86_64"});
    if (arguments.empty()) {
      arguments = {"-arch=sm_" + replace_all(capability, ".", "")};
    }
    arguments.insert(arguments.end(), {"--dryrun", "-c", "kernel.cu"});
    EXPECT_EQ(run_nvcc(arguments).status == 0, obstacles.empty()) << join(arguments, " ");
  }
}

}  // namespace
}  // namespace gpurun

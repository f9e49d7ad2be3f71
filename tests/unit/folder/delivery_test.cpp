#include "client/folder/delivery.hpp"

#include <sys/stat.h>

#include <thread>

#include "tests/unit/folder/project.hpp"

namespace gpurun {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;

class DeliveryTest : public ProjectTest {
 protected:
  Delivered deliver(const std::string& path, const std::string& content,
                    const std::string& started_from = "never sent") const {
    Delivery delivery(project, "12");
    delivery.begin({.path = path, .size = content.size()}, {hash_bytes(started_from).sha256});
    delivery.write(content);
    Delivered delivered = delivery.commit();
    delivery.finish();
    return delivered;
  }
};

TEST_F(DeliveryTest, ReplacesOnlyTheVersionThatTheJobStartedFrom) {
  const mode_t mask = umask(027);
  EXPECT_EQ(deliver("out/r.csv", "1").arrival, Arrival::created);
  umask(mask);
  EXPECT_EQ(fs::status(project / "out/r.csv").permissions(), fs::perms(0640));
  fs::permissions(project / "out/r.csv", fs::perms(0604));
  EXPECT_EQ(deliver("out/r.csv", "12", "1").arrival, Arrival::replaced);
  EXPECT_EQ(fs::status(project / "out/r.csv").permissions(), fs::perms(0604));
  EXPECT_EQ(deliver("out/r.csv", "12").arrival, Arrival::identical);

  const Delivered beside = deliver("out/r.csv", "13", "1");
  EXPECT_EQ(beside.arrival, Arrival::kept_beside);
  EXPECT_EQ(beside.sha256, hash_bytes("13").sha256);
  EXPECT_EQ(deliver("out/r.csv", "13").path, "out/r.job12.csv");
  EXPECT_EQ(deliver("out/r.csv", "14").path, "out/r.job12-2.csv");
  EXPECT_EQ(read_file(project / "out/r.csv"), "12");
  EXPECT_THAT(list_folder(project / "out"), ElementsAre("r.csv", "r.job12-2.csv", "r.job12.csv"));
}

TEST_F(DeliveryTest, WritesNowhereItMustNot) {
  fs::create_symlink(put("../outside/file"), project / "link");
  fs::create_symlink(home / "outside", project / "away");
  for (const std::string& path :
       Strings{"../x", home / "x", "", "away/x", "a/.GIT/hooks/x", ".git./x", "sub/gpurun.toml",
               ".gpurunignore", std::string(300, 'x')}) {
    const Delivered delivered = deliver(path, "new");
    EXPECT_EQ(delivered.arrival, Arrival::refused) << path;
    EXPECT_NE(delivered.reason, "");
  }
  EXPECT_EQ(deliver("link", "new", "x").arrival, Arrival::kept_beside);
  EXPECT_EQ(read_file(home / "outside/file"), "x");
  EXPECT_THAT(list_folder(project), ElementsAre("away", "link", "link.job12"));
}

TEST_F(DeliveryTest, LeavesNothingOfAnUnfinishedFile) {
  {
    Delivery delivery(project, "12");
    delivery.begin({.path = "short", .size = 2}, {});
    delivery.write("1");
    EXPECT_EQ(delivery.commit().arrival, Arrival::refused);
    delivery.begin({.path = "abandoned"}, {});
  }
  EXPECT_THAT(list_folder(project), ElementsAre());
}

TEST_F(DeliveryTest, CommandsAtOnceLoseNothing) {
  const std::string start(k_mib, 'x');
  put("r.csv", start);
  std::vector<std::jthread> commands(8);
  for (size_t number = 0; number < commands.size(); ++number) {
    commands[number] =
        std::jthread([&, number] { deliver("r.csv", std::to_string(number), start); });
  }
  commands.clear();
  std::set<std::string> contents;
  for (const auto& name : list_folder(project)) {
    contents.insert(*read_file(project / name));
  }
  EXPECT_THAT(contents, ElementsAre("0", "1", "2", "3", "4", "5", "6", "7"));
}

TEST(Outputs, MatchAsInGitignore) {
  for (const auto* pattern : {"*.csv", "out", "out/", "./out", "out/*/r.csv", "**/a", "."}) {
    EXPECT_TRUE(matches_outputs("out/a/r.csv", {pattern})) << pattern;
  }
  for (const auto* pattern : {"*.txt", "./r.csv", "out/*.csv", "r.csv/", "ou", ""}) {
    EXPECT_FALSE(matches_outputs("out/a/r.csv", {pattern})) << pattern;
  }
  EXPECT_TRUE(matches_outputs("x", {}));
}

}  // namespace
}  // namespace gpurun

#include "agent/workspace/workspace.hpp"

#include <fcntl.h>

#include "common/files.hpp"
#include "common/sha256.hpp"
#include "tests/unit/support.hpp"

namespace gpurun {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

void overwrite(const Path& path, std::string_view content) {
  write_all(open_file(path, O_WRONLY | O_CREAT).get(), content, path);
}

Strings paths_of(const Results& results) {
  Strings paths;
  std::ranges::transform(results.files, std::back_inserter(paths), &ResultFile::path);
  return paths;
}

class WorkspaceTest : public testing::Test {
 protected:
  /// Each file holds its own path.
  JobSpec job_with(const Strings& paths) const {
    JobSpec spec;
    for (const auto& path : paths) {
      spec.files.push_back({hash_bytes(path), path});
      overwrite(home / spec.files.back().sha256, path);
    }
    return spec;
  }

  Workspace fill(const std::string& job, const JobSpec& spec, std::optional<Workspace> spare = {}) {
    copied.clear();
    const auto blob_path = [&](const Blob& blob) {
      copied.push_back(*read_file(home / blob.sha256));
      return home / blob.sha256;
    };
    Workspace workspace(home / "jobs" / job);
    workspace.fill(spec, blob_path, home.path(), std::move(spare));
    return workspace;
  }

  Scratch home;
  Path folder = home / "jobs/1";
  Strings copied;
};

TEST_F(WorkspaceTest, HoldsTheInputsAndLeavesNothingBehind) {
  make_folders(home / "set");
  JobSpec spec = job_with({"bin/run", "data"});
  spec.files[0].executable = true;
  spec.files[1].modified = 1000;
  spec.folders = {"out/deep"};
  spec.links = {{"in/set", "~/set"}};
  Workspace workspace = fill("1", spec);
  EXPECT_EQ(fs::status(folder / "bin/run").permissions(), fs::perms(0700));
  EXPECT_EQ(fs::status(folder / "data").permissions(), fs::perms(0600));
  EXPECT_EQ(stamp_of(folder / "data")->modified_ns, 1000 * k_ns_per_second);
  EXPECT_TRUE(is_directory(folder / "out/deep"));
  EXPECT_THAT(error_from([&] { fill("1", spec); }), HasSubstr("another job's files"));

  overwrite(folder / "built", "by nvcc");
  workspace.mark();
  workspace.save_mark();
  overwrite(folder / "in/set/index", "kept");
  EXPECT_TRUE(workspace.results().empty());
  EXPECT_TRUE(workspace.tidy());
  EXPECT_THAT(list_folder(home / "jobs"), ElementsAre());
  EXPECT_EQ(read_file(home / "set/index"), "kept");
  EXPECT_THAT(error_from([&] { fill("2", {.links = {{"set", "~/absent"}}}); }),
              HasSubstr("--link set: cannot reach"));
}

TEST_F(WorkspaceTest, FindsAndKeepsWhatTheProgramChanged) {
  const JobSpec spec = job_with({"a/same", "edited", "chmod", "linked", "moved"});
  Workspace workspace = fill("1", spec);
  workspace.mark();
  EXPECT_FALSE(results_so_far(folder));
  workspace.save_mark();
  overwrite(folder / "edited", "EDITED");
  fs::permissions(folder / "chmod", fs::perms(0700));
  fs::create_hard_link(folder / "linked", folder / "a/hard");
  fs::rename(folder / "moved", folder / "new");

  const Strings found = paths_of(workspace.results());
  EXPECT_THAT(found, testing::IsSupersetOf({"a/hard", "chmod", "edited", "new"}));
  EXPECT_EQ(paths_of(*results_so_far(folder)), found);
  EXPECT_FALSE(workspace.results().has_more);
  EXPECT_FALSE(workspace.tidy());
  EXPECT_THAT(list_folder(folder / "a"), ElementsAre("hard"));
  EXPECT_EQ(paths_of(*results_so_far(folder)), found);
  EXPECT_EQ(read_file(home / spec.files[1].sha256), "edited");
}

TEST_F(WorkspaceTest, TheProgramsOwnSymlinkKeepsTheFolder) {
  Workspace workspace = fill("1", job_with({"data"}));
  workspace.mark();
  fs::create_symlink(home.path(), folder / "link");
  EXPECT_THAT(workspace.results().files, testing::IsEmpty());
  EXPECT_TRUE(workspace.results().has_more);
  EXPECT_FALSE(workspace.tidy());
  EXPECT_THAT(list_folder(folder), ElementsAre("link"));
}

TEST_F(WorkspaceTest, ASpareGetsOnlyTheDifferences) {
  make_folders(home / "set/inside");
  JobSpec before = job_with({"d/same", "patched", "removed", "rebuilt", "old/x", "turns"});
  before.links = {{"set", "set"}};
  Workspace first = fill("1", before);
  overwrite(folder / "patched", "PATCHED");
  first.mark();
  first.save_mark();
  fs::remove(folder / "removed");

  JobSpec after = job_with({"d/same", "patched", "removed", "version 2", "old", "turns/x"});
  after.files[3].path = "rebuilt";
  const Workspace second = fill("2", after, std::move(first));
  EXPECT_THAT(copied, ElementsAre("patched", "removed", "version 2", "old", "turns/x"));
  EXPECT_THAT(list_folder(home / "jobs"), ElementsAre("2"));
  EXPECT_THAT(list_folder(second.path()),
              ElementsAre("d", "old", "patched", "rebuilt", "removed", "turns"));
  EXPECT_EQ(read_file(second.path() / "patched"), "patched");
  EXPECT_EQ(read_file(second.path() / "d/same"), "d/same");
  EXPECT_TRUE(file_exists(home / "set/inside"));
}

TEST_F(WorkspaceTest, ASpareThatIsMostlyInTheWayIsRemovedByTheEnd) {
  JobSpec before = job_with({"shared"});
  for (int number = 0; number < 300; ++number) {
    before.files.push_back({before.files[0], formatted("old/{}", number)});
  }
  Workspace first = fill("1", before);
  first.mark();
  first.save_mark();
  Workspace second = fill("2", job_with({"shared"}), std::move(first));
  EXPECT_THAT(copied, ElementsAre("shared"));
  EXPECT_THAT(list_folder(second.path()), ElementsAre("shared"));
  EXPECT_TRUE(second.tidy());
  EXPECT_THAT(list_folder(home / "jobs"), ElementsAre());
}

TEST_F(WorkspaceTest, TakesFilesFromAPackAndChecksEach) {
  JobSpec spec = job_with({"a/one", "alone", "b/two", "three"});
  const std::string content = "a/oneb/twothree";
  spec.packs = {{hash_bytes(content), {0, 2, 3}}};
  const Path pack = home / spec.packs[0].sha256;
  overwrite(pack, content);
  Workspace first = fill("1", spec);
  EXPECT_THAT(copied, ElementsAre(content, "alone"));
  overwrite(folder / "b/two", "patch");
  first.mark();

  const Workspace second = fill("2", spec, std::move(first));
  EXPECT_THAT(copied, ElementsAre(content));
  for (const InputFile& file : spec.files) {
    EXPECT_EQ(read_file(second.path() / file.path), file.path);
  }

  overwrite(pack, "a/oneb/TWO");
  EXPECT_THAT(error_from([&] { fill("3", spec); }), HasSubstr("copy of b/two was damaged"));
  EXPECT_FALSE(file_exists(pack));
}

TEST_F(WorkspaceTest, ReadsOnlyTheListedVersionOfAResult) {
  Workspace workspace = fill("1", {.folders = {"out"}});
  workspace.mark();
  overwrite(folder / "out/r", "12345");
  const ResultFile listed = workspace.results().files.at(0);
  EXPECT_EQ(read_result(folder, listed, 1, 3, true), "234");
  overwrite(folder / "out/r", "123456");
  EXPECT_EQ(read_result(folder, listed, 0, 9, true), std::nullopt);
  EXPECT_EQ(read_result(folder, listed, 0, 9, false), "123456");
  EXPECT_EQ(read_result(folder, {.path = "late/x"}, 0, 9, true), std::nullopt);

  fs::create_symlink("out", folder / "via");
  fs::create_symlink("out/r", folder / "link");
  for (const auto* path : {"../1/out/r", "via/r", "link", "out", "gone"}) {
    EXPECT_NE(error_from([&] { read_result(folder, {.path = path}, 0, 9, false); }), "") << path;
  }
}

}  // namespace
}  // namespace gpurun

#include "client/folder/selection.hpp"

#include <sys/stat.h>

#include "tests/unit/folder/project.hpp"

namespace gpurun {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

class SelectionTest : public ProjectTest {
 protected:
  Strings sent(FolderRequest request = {}) {
    request.folder = request.folder.empty() ? project : request.folder;
    request.home = home.path();
    selection = select_files(request);
    Strings paths;
    std::ranges::transform(selection.files, std::back_inserter(paths), &SelectedFile::path);
    return paths;
  }

  Selection selection;
};

TEST_F(SelectionTest, SendsTheFolderWithoutWhatIsPrivateOrIntermediate) {
  for (const auto* path : {"bin/a.out", "mesh.obj", ".git/config", "id_rsa", "tls/My.PEM", "main.o",
                           "CMakeFiles/x", "job3.nsys-rep"}) {
    put(path);
  }
  mkfifo((project / "pipe").c_str(), S_IRWXU);
  EXPECT_THAT(sent({.program = "./bin/a.out"}), ElementsAre("bin/a.out", "mesh.obj"));
  EXPECT_EQ(selection.program, "bin/a.out");
  EXPECT_THAT(selection.folders, testing::Contains("tls"));
  EXPECT_EQ(selection.summary,
            "sending this folder (2 files, 2 B); left out: .git/, CMakeFiles/, id_rsa and 4 more");
  EXPECT_THAT(describe_left_out(selection), HasSubstr("tls/My.PEM (looks like a key)"));
}

TEST_F(SelectionTest, FollowsGitignoreRules) {
  put(".gpurunignore", "\xef\xbb\xbf*.log \r\n#c\r\n!keep.log\r\n/top\r\nout/\r\na/**/z\r\n");
  for (const auto* path :
       {"d/x.log", "d/keep.log", "top", "d/top", "out/x", "d/out", "a/z", "a/b/c/z", "a/y", "#c"}) {
    put(path);
  }
  EXPECT_THAT(sent(), ElementsAre("#c", "a/y", "d/keep.log", "d/out", "d/top"));
  EXPECT_THAT(sent({.args = {"top"}, .inputs = {"out"}}), testing::IsSupersetOf({"top", "out/x"}));
}

TEST_F(SelectionTest, LeavesIgnoredFilesOutOfAFolderThatAnArgumentNames) {
  put(".gpurunignore", "data/patients.csv\nout/\n");
  for (const auto* path : {"data/patients.csv", "data/mesh", "out/x"}) {
    put(path);
  }
  EXPECT_THAT(sent({.args = {"data", "out"}}), ElementsAre("data/mesh", "out/x"));
}

TEST_F(SelectionTest, TreatsTheProjectAlikeFromItsBuildFolder) {
  put(".gpurunignore", "/private.csv\n");
  for (const auto* path : {".token", "private.csv", "mesh", "build/a.out"}) {
    put(path);
  }
  EXPECT_THAT(sent({.folder = project / "build", .inputs = {project}}),
              ElementsAre("a.out", "my project/build/a.out", "my project/mesh"));
}

TEST_F(SelectionTest, RefusesIgnoreRulesThatItCannotRead) {
  put(".gpurunignore", std::string_view("\xff\xfex\0", 4));
  EXPECT_THAT(error_from([this] { sent(); }), HasSubstr("save it as UTF-8"));
}

TEST_F(SelectionTest, SendsOnlyWhatIsNamedFromHomeOrWhenBare) {
  for (const auto* path : {"a.out", "data/x.ppm", "data/y.ppm", "a.key", "b.key", ".rc"}) {
    put(path);
  }
  EXPECT_THAT(sent({.program = "a.out",
                    .args = {"-file=data/x.ppm", "a.key", ".rc", "."},
                    .inputs = {"b.key"},
                    .bare = true}),
              ElementsAre(".rc", "a.out", "b.key", "data/x.ppm"));
  EXPECT_THAT(describe_left_out(selection), HasSubstr("a.key (looks like a key)"));
  EXPECT_THAT(sent({.folder = home.path(), .args = {".", "my project/data"}}),
              ElementsAre("my project/data/x.ppm", "my project/data/y.ppm"));
  EXPECT_THAT(selection.summary, HasSubstr("not this folder (home folder"));
}

TEST_F(SelectionTest, LimitsCountOnlyWhatIsNotNamed) {
  put("small");
  fs::resize_file(put("big"), k_max_folder_bytes);
  EXPECT_THAT(sent(), ElementsAre());
  EXPECT_THAT(selection.summary, HasSubstr("over 100 MiB"));
  EXPECT_THAT(sent({.program = "big"}), ElementsAre("big", "small"));

  for (size_t number = 0; number <= k_max_folder_files; ++number) {
    fs::create_hard_link(project / "small", project / std::to_string(number));
  }
  EXPECT_THAT(sent({.program = "big"}), ElementsAre("big"));
  EXPECT_THAT(sent({.folder = home.path(), .args = {"my project"}}), ElementsAre());
  EXPECT_EQ(sent({.inputs = {"."}}).size(), k_max_folder_files + 3);
}

TEST_F(SelectionTest, RewritesPathsThatWouldNotWorkOnTheNode) {
  const Path input = put("in/x");
  const Path outside = put("../other/table");
  put("../other/unsent");
  fs::create_directory_symlink(project, home / "alias");
  EXPECT_THAT(sent({.args = {input, "--to=" + (project / "new/deep/y").native(), home / "alias/in/",
                             project, outside, "../other/unsent", "/scratch/x", "s/../b/", ""},
                    .inputs = {outside},
                    .bare = true}),
              ElementsAre("in/x", "table"));
  EXPECT_THAT(selection.args, ElementsAre("./in/x", "--to=./new/deep/y", "./in/", ".", "./table",
                                          "../other/unsent", "/scratch/x", "s/../b/", ""));
  EXPECT_THAT(selection.folders, testing::Contains("new/deep"));
  EXPECT_THAT(describe_left_out(selection), HasSubstr("../other/unsent (outside this folder)"));
}

TEST_F(SelectionTest, SymlinksBringNothingFromOutsideUnlessAskedTo) {
  put("../elsewhere/secret");
  fs::create_symlink(put("real"), project / "inner");
  fs::create_symlink(put("a.pem"), project / "innocent");
  fs::create_symlink("../elsewhere", project / "away");
  fs::create_symlink(".", project / "circle");
  EXPECT_THAT(sent({.args = {"away/secret", "innocent"}}), ElementsAre("inner", "real"));
  EXPECT_THAT(sent({.inputs = {"away"}, .bare = true}), ElementsAre("away/secret"));
}

TEST_F(SelectionTest, NamesNeverClash) {
  put("data/local");
  put("app");
  EXPECT_THAT(sent({.program = put("../app"), .args = {"data/local"}, .links = {"data"}}),
              ElementsAre("app", "app-2"));
  EXPECT_EQ(selection.program, "app-2");
  EXPECT_THAT(sent({.program_name = "data", .inputs = {put("../data")}}),
              ElementsAre("app", "data"));
  EXPECT_EQ(selection.program, "data-2");
  EXPECT_THAT(error_from([&] { sent({.inputs = {"app", "../app"}}); }), HasSubstr("rename one"));
  EXPECT_THAT(error_from([&] { sent({.inputs = {"absent"}}); }), HasSubstr("no such file"));
}

}  // namespace
}  // namespace gpurun

// The laptop is the folder laptop/, which is gone by the time that the program runs.
#include "tests/unit/binary/workshop.hpp"

namespace gpurun {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

class Bind : public Workshop {
 protected:
  void submit() {
    libraries = ship(inspect_program(program, {{"LD_LIBRARY_PATH", scratch / "laptop"}}));
    remove_tree(scratch / "laptop");
    original = *read_file(program);
  }
  void set_kind(const std::string& soname, LibraryKind kind) {
    std::ranges::find(libraries, soname, &Library::soname)->kind = kind;
  }
  Binding bind(const Path& folder = "libraries") {
    return bind_program(program, libraries, blobs_in(scratch / "blobs"), scratch / folder,
                        {{"LD_LIBRARY_PATH", scratch / "module"}});
  }
  std::string run() const { return shell("LD_LIBRARY_PATH=$PWD/module ./a.out"); }
  bool is_untouched() const { return read_file(program) == original; }

  /// Linker flags that give all of a library's symbols this version.
  std::string versioned(const std::string& version) const {
    write_file(scratch / version, version + " { global: *; };", k_private_file, Durability::cached);
    return "-Wl,--version-script," + version;
  }

  Path program = scratch / "a.out";
  std::vector<Library> libraries;
  std::string original;
};

TEST_F(Bind, LeavesAProgramAloneWhenTheNodeHasAll) {
  build_constant("laptop/libcufft.so.99", "fft", 1);
  build_constant("module/libcufft.so.99", "fft", 2);
  build_printer(program, "fft", "laptop/* -Wl,--no-as-needed -lstdc++");
  submit();
  EXPECT_THAT(bind(), FieldsAre(IsEmpty(), false, IsEmpty()));
  EXPECT_TRUE(is_untouched());
  EXPECT_FALSE(file_exists(scratch / "libraries"));
  EXPECT_EQ(run(), "2");
}

TEST_F(Bind, LeavesAProgramAloneWhoseLibraryCameWithItsFolder) {
  build_constant("lib/libown.so", "own", 1);
  build_printer(program, "own", "lib/* -Wl,-rpath,'$ORIGIN/lib'");
  submit();
  EXPECT_THAT(bind().shipped, IsEmpty());
  EXPECT_TRUE(is_untouched());
}

TEST_F(Bind, LeavesAStaticProgramAlone) {
  build(program, "int main(void) {}", "-static");
  submit();
  EXPECT_THAT(bind(), FieldsAre(IsEmpty(), false, IsEmpty()));
  EXPECT_TRUE(is_untouched());
}

TEST_F(Bind, TheUsersLibrariesWinOverAModulesEvenBelowARunpath) {
  build_constant("laptop/libleaf.so", "leaf", 1);
  build_constant("module/libleaf.so", "leaf", 2);
  build_library("laptop/libmiddle.so", "int leaf(void); int middle(void) { return leaf(); }",
                "-Llaptop -lleaf -Wl,--enable-new-dtags,-rpath,/nowhere");
  build_printer(program, "middle", "-Llaptop -lmiddle -Wl,-rpath-link,laptop");
  submit();
  EXPECT_THAT(bind(), FieldsAre(ElementsAre("libmiddle.so", "libleaf.so"), false, IsEmpty()));
  EXPECT_EQ(run(), "1");
}

TEST_F(Bind, AModuleStillGoesBeforeTheProgramsRunpath) {
  build_constant("laptop/libown.so", "own", 1);
  build_constant("runpath/libcufft.so.99", "fft", 1);
  build_constant("module/libcufft.so.99", "fft", 2);
  build_printer(
      program, "fft",
      "-Wl,--no-as-needed laptop/* runpath/* -Wl,--enable-new-dtags,-rpath,'$ORIGIN/runpath'");
  submit();
  EXPECT_THAT(bind().shipped, ElementsAre("libown.so"));
  EXPECT_EQ(run(), "2");
}

TEST_F(Bind, ShipsLibrariesThatAreNeededByPath) {
  build("laptop/leaf.so", "int leaf(void) { return 7; }", "-shared -fPIC " + versioned("V1"));
  build("laptop/middle.so", "int leaf(void); int middle(void) { return leaf(); }",
        "-shared -fPIC \"$PWD/laptop/leaf.so\" " + versioned("V2"));
  build_printer(program, "middle", "\"$PWD/laptop/middle.so\"");
  submit();
  EXPECT_THAT(bind().unmet, IsEmpty());
  EXPECT_EQ(run(), "7");
}

TEST_F(Bind, ShipsALibraryWhoseCopyOnTheNodeLacksAVersion) {
  build_constant("laptop/libsystem.so", "value", 1, versioned("V2"));
  build_constant("module/libsystem.so", "value", 2, versioned("V1"));
  build_printer(program, "value", "laptop/*");
  submit();
  set_kind("libsystem.so", LibraryKind::system);
  ASSERT_THAT(run(), HasSubstr("`V2' not found"));
  EXPECT_THAT(bind().shipped, ElementsAre("libsystem.so"));
  EXPECT_EQ(run(), "1");
}

TEST_F(Bind, ShipsALibraryWhoseCopyOnTheNodeLacksASymbol) {
  build_constant("laptop/libcudart.so.12", "newer", 1, versioned("V12"));
  build_constant("module/libcudart.so.12", "older", 2, versioned("V12"));
  build_printer(program, "newer", "laptop/*");
  submit();
  ASSERT_THAT(run(), HasSubstr("undefined symbol"));
  EXPECT_THAT(bind().shipped, ElementsAre("libcudart.so.12"));
  EXPECT_EQ(run(), "1");
}

TEST_F(Bind, ListsEveryUnmetNeedAtOnce) {
  for (const char* name : {"libcublasLt.so.99", "libcufft.so.99", "libnvidia-absent.so.1"}) {
    build_constant(Path("laptop") / name, "value", 1);
  }
  build_constant("laptop/libown.so", "own", 1, versioned("V2"));
  build_constant("module/libown.so", "own", 1, versioned("V1"));
  build_constant("module/libcublasLt.so.98", "value", 1);
  build_printer(program, "own", "-Wl,--no-as-needed laptop/*");
  submit();
  remove_tree(scratch / "blobs");
  EXPECT_THAT(bind().unmet, UnorderedElementsAre(
                                FieldsAre("libcublasLt.so.99", LibraryKind::toolkit, IsEmpty()),
                                FieldsAre("libcufft.so.99", LibraryKind::toolkit, IsEmpty()),
                                FieldsAre("libnvidia-absent.so.1", LibraryKind::driver, IsEmpty()),
                                FieldsAre("libown.so", LibraryKind::own, ElementsAre("V2"))));
  EXPECT_TRUE(is_untouched());
}

TEST_F(Bind, ProgramsOfOneJobShareAFolder) {
  build_constant("laptop/libown.so", "own", 1);
  build_printer(program, "own", "laptop/*");
  submit();
  ASSERT_EQ(shell("cp a.out b.out"), "");
  bind();
  program = scratch / "b.out";
  bind();
  EXPECT_EQ(shell("./a.out && ./b.out"), "11");
}

TEST_F(Bind, RefusesAFolderThatTheLoaderCannotSearch) {
  build_constant("laptop/libown.so", "own", 1);
  build_printer(program, "own", "laptop/*");
  submit();
  EXPECT_THAT(error_from([&] { bind("a:b"); }), HasSubstr("no ':' or '$'"));
  EXPECT_TRUE(is_untouched());
}

}  // namespace
}  // namespace gpurun

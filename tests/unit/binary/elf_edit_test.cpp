#include "common/binary/elf_edit.hpp"

#include "common/binary/linkage.hpp"
#include "tests/unit/binary/workshop.hpp"

namespace gpurun {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class EditLinkedWith : public Workshop, public testing::WithParamInterface<const char*> {};

TEST_P(EditLinkedWith, GivesAProgramThatRunsOnWhatItWasTold) {
  build_constant("old/libown.so", "own", 1);
  build_constant("new/libown.so", "own", 2);
  build_constant("new/libextra.so", "extra", 3);
  const Path program = build("a.out", R"(
    #include <stdio.h>
    int own(void);
    char zeros[3 << 20];
    int main(void) {
      int sum = own();
      for (unsigned i = 0; i < sizeof zeros; ++i) sum += zeros[i];
      printf("%d", sum);
    })",
                             formatted("-Lold -lown -Wl,-rpath,'$ORIGIN/old' {}", GetParam()));
  const std::string before = *read_file(program);
  std::filesystem::copy_file(*read_linkage(program).interpreter, scratch / "new/loader");

  edit_elf(program, {scratch / "new/loader", scratch / "new", {"libextra.so"}});

  EXPECT_EQ(shell("LD_LIBRARY_PATH=old ./a.out"), "2");
  const std::string loaded = shell("LD_TRACE_LOADED_OBJECTS=1 ./a.out");
  EXPECT_THAT(loaded, HasSubstr("new/libextra.so"));
  EXPECT_THAT(loaded, HasSubstr("new/loader"));
  EXPECT_EQ(shell("readelf --all --wide a.out >/dev/null"), "");
  // Old kernels take the table of segments to be in the first one.
  const std::string after = *read_file(program);
  EXPECT_EQ(after.substr(0, sizeof(Elf64_Ehdr)), before.substr(0, sizeof(Elf64_Ehdr)));
}

INSTANTIATE_TEST_SUITE_P(Flags, EditLinkedWith,
                         testing::Values("-pie", "-no-pie", "-s -Wl,-z,now,--build-id=none",
                                         "-no-pie -Wl,-z,max-page-size=0x200000,-z,noseparate-code",
                                         "-fuse-ld=gold", "-fuse-ld=mold"));

using Edit = Workshop;

TEST_F(Edit, LeavesOtherNamesOfTheFileAlone) {
  const std::string before = *read_file(build("cached", "int main(void) {}"));
  ASSERT_EQ(shell("ln cached a.out"), "");
  edit_elf(scratch / "a.out", {.search_path = "/one"});
  edit_elf(scratch / "a.out", {.search_path = "/two:/three"});
  EXPECT_EQ(read_file(scratch / "cached"), before);
  EXPECT_THAT(read_linkage(scratch / "a.out").rpath, ElementsAre("/two", "/three"));
  EXPECT_EQ(shell("./a.out"), "");
}

TEST_F(Edit, RefusesAStaticProgram) {
  const Path program = build("a.out", "int main(void) {}", "-static");
  EXPECT_THAT(error_from([&] { edit_elf(program, {.search_path = "/lib"}); }),
              HasSubstr("a.out is linked statically"));
}

}  // namespace
}  // namespace gpurun

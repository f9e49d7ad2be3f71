#include <gnu/libc-version.h>

#include "common/binary/library_search.hpp"
#include "common/system.hpp"
#include "tests/unit/binary/workshop.hpp"

namespace gpurun {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

using Inspect = Workshop;
constexpr const char* k_empty_main = "int main(void) {}";

TEST_F(Inspect, TellsKindsOfFileApart) {
  const auto kind_of = [&](const std::string& content) {
    write_file(scratch / "file", content);
    return classify(scratch / "file");
  };
  EXPECT_EQ(classify(build("pie", k_empty_main, "-pie")), FileKind::elf_program);
  EXPECT_EQ(classify(build("fixed", k_empty_main, "-no-pie")), FileKind::elf_program);
  EXPECT_EQ(classify(build("static", k_empty_main, "-static-pie")), FileKind::elf_program);
  EXPECT_EQ(classify(build("a.o", k_empty_main, "-c")), FileKind::elf_object);
  EXPECT_EQ(classify(build("nameless.so", "int x;", "-shared")), FileKind::elf_library);
  EXPECT_EQ(classify(*find_library("libc.so.6", {})), FileKind::elf_library);
  EXPECT_EQ(kind_of("#!/bin/sh\n"), FileKind::script);
  EXPECT_EQ(kind_of("\xef\xbb\xbf#!/bin/sh\r\n"), FileKind::script);
  EXPECT_EQ(kind_of("MZ" + std::string(58, '\0') + "\x40\0\0\0PE\0\0"s), FileKind::windows_program);
  EXPECT_EQ(kind_of("MZ" + std::string(100, 'x')), FileKind::other);
  EXPECT_EQ(kind_of("\xcf\xfa\xed\xfe"), FileKind::mac_program);
  EXPECT_EQ(kind_of("\xca\xfe\xba\xbe\0\0\0\2"s), FileKind::mac_program);
  EXPECT_EQ(kind_of("\xca\xfe\xba\xbe\0\0\0\x3d"s), FileKind::other);
  EXPECT_EQ(kind_of(""), FileKind::other);
  EXPECT_EQ(classify(scratch.path()), FileKind::other);
  EXPECT_THAT(error_from([&] { classify(scratch / "absent"); }), HasSubstr("No such file"));
}

TEST_F(Inspect, ReadsWhatAPlainProgramNeeds) {
  const Inspection inspection = inspect_program(build("a.out", k_empty_main), {});
  const ProgramFacts& facts = inspection.facts;
  EXPECT_EQ(facts.architecture, machine_architecture());
  EXPECT_THAT(shell("readelf -l a.out"), HasSubstr("interpreter: " + *facts.interpreter + "]"));
  EXPECT_THAT(facts.needed, ElementsAre("libc.so.6"));
  EXPECT_EQ(join(facts.symbol_versions.at("libc.so.6"), "\n") + "\n",
            shell("readelf -V a.out | grep -Po 'Name: \\KGLIBC\\S+' | sort -V"));
  EXPECT_EQ("GLIBC_" + *facts.glibc, facts.symbol_versions.at("libc.so.6").back());
  EXPECT_EQ(facts.cuda_runtime, CudaRuntime::none);
  EXPECT_FALSE(facts.cuda_version || facts.opencl || facts.driver_api);

  EXPECT_EQ(inspection.libraries.front().kind, LibraryKind::loader);
  for (const char* soname : {"libc.so.6", "libpthread.so.0", "libdl.so.2", "librt.so.1",
                             "libm.so.6", "libutil.so.1", "libresolv.so.2"}) {
    EXPECT_EQ(library_named(inspection, soname).kind, LibraryKind::glibc);
    EXPECT_TRUE(library_named(inspection, soname).path);
  }
}

TEST_F(Inspect, AStaticProgramNeedsNothing) {
  const Inspection inspection = inspect_program(build("a.out", k_empty_main, "-static"), {});
  EXPECT_FALSE(inspection.facts.interpreter || inspection.facts.glibc);
  EXPECT_THAT(inspection.libraries, IsEmpty());
}

TEST_F(Inspect, ReadsAProgramForAnotherCpu) {
  std::string bytes = *read_file(build("a.out", k_empty_main));
  bytes[offsetof(Elf64_Ehdr, e_machine)] = EM_PPC64;
  write_file(scratch / "a.out", bytes);
  const Inspection inspection = inspect_program(scratch / "a.out", {});
  EXPECT_EQ(inspection.facts.architecture, "ppc64le");
  EXPECT_FALSE(library_named(inspection, "libc.so.6").path);
}

TEST_F(Inspect, FindsTheLibraryThatTheLoaderFinds) {
  const std::map<std::string, int> values{{"program", 1}, {"variable", 2}, {"middle", 3}};
  for (const auto& [folder, value] : values) {
    build_constant(Path(folder) / "libleaf.so", "leaf", value);
  }
  const std::string rpath = "-Wl,--disable-new-dtags,-rpath,";
  const std::string runpath = "-Wl,--enable-new-dtags,-rpath,";
  for (const std::string& middle :
       {""s, rpath + "'$ORIGIN/../middle'", runpath + "'${ORIGIN}/../middle'"}) {
    build_library("lib/libmiddle.so", "int leaf(void); int middle(void) { return leaf(); }",
                  "-Lmiddle -lleaf " + middle);
    for (const std::string& own : {rpath, runpath}) {
      build_printer(
          "a.out", "middle",
          "-Llib -lmiddle -Wl,-rpath-link,middle " + own + "'$ORIGIN/lib:$ORIGIN/program'");
      for (const std::string& variable : {""s, (scratch / "variable").native()}) {
        SCOPED_TRACE(formatted("library: {}, program: {}, variable: {}", middle, own, variable));
        const Inspection inspection =
            inspect_program(scratch / "a.out", {{"LD_LIBRARY_PATH", variable}});
        const auto path = library_named(inspection, "libleaf.so").path;
        const std::string output = shell(formatted("LD_LIBRARY_PATH='{}' ./a.out", variable));
        if (path) {
          EXPECT_EQ(output, std::to_string(values.at(path->parent_path().filename())));
        } else {
          EXPECT_THAT(output, HasSubstr("libleaf.so: cannot open"));
        }
      }
    }
  }
}

TEST_F(Inspect, OriginIsWhereALinkedProgramReallyIs) {
  const Path library = build_constant("real/libown.so", "own", 1);
  build_printer("real/a.out", "own", "-Lreal -lown -Wl,-rpath,'$ORIGIN'");
  ASSERT_EQ(shell("ln -s real/a.out link && ./link"), "1");
  EXPECT_EQ(library_named(inspect_program(scratch / "link", {}), "libown.so").path, library);
}

TEST_F(Inspect, SortsLibrariesByWhoseTheyAre) {
  for (const char* name :
       {"lib/libown.so", "lib/libcublasLt.so.13", "lib/libnvidia-ml.so.1", "gone/libcudart.so.11.0",
        "gone/libcuda.so.1", "gone/libOpenCL.so.1", "stubs/libcufft.so.12", "stubs/libnew.so"}) {
    build_constant(name, "unused", 0);
  }
  build("a.out", k_empty_main,
        "-Wl,--no-as-needed lib/* gone/* stubs/* -lstdc++ -Wl,-rpath,'$ORIGIN/stubs:$ORIGIN/lib'");
  const Inspection inspection = inspect_program(scratch / "a.out", {});
  const auto seen = [&](const std::string& soname) {
    const FoundLibrary& library = library_named(inspection, soname);
    return std::pair(library.kind, library.path.has_value());
  };
  EXPECT_EQ(seen("libown.so"), std::pair(LibraryKind::own, true));
  EXPECT_EQ(seen("libstdc++.so.6"), std::pair(LibraryKind::system, true));
  EXPECT_EQ(seen("libgcc_s.so.1"), std::pair(LibraryKind::system, true));
  EXPECT_EQ(seen("libOpenCL.so.1").first, LibraryKind::system);
  EXPECT_EQ(seen("libcublasLt.so.13"), std::pair(LibraryKind::toolkit, true));
  EXPECT_EQ(seen("libcudart.so.11.0").first, LibraryKind::toolkit);
  EXPECT_EQ(seen("libcufft.so.12"), std::pair(LibraryKind::toolkit, false));
  for (const char* driver : {"libcuda.so.1", "libnvidia-ml.so.1", "libnew.so"}) {
    EXPECT_EQ(seen(driver), std::pair(LibraryKind::driver, false)) << driver;
  }
  EXPECT_TRUE(inspection.facts.driver_api);
  EXPECT_TRUE(inspection.facts.opencl);
  EXPECT_EQ(inspection.facts.cuda_runtime, CudaRuntime::shared);
  EXPECT_THAT(*inspection.facts.cuda_version, testing::StartsWith("11"));
}

TEST_F(Inspect, SeesOpenClThatIsLoadedAtRunTime) {
  build("a.out", "#include <dlfcn.h>\nint main(void) { dlopen(\"libOpenCL.so.1\", 1); }", "-ldl");
  EXPECT_TRUE(inspect_program(scratch / "a.out", {}).facts.opencl);
}

TEST_F(Inspect, RefusesAProgramThatIsCutOffAnywhere) {
  const std::string whole = *read_file(build("a.out", k_empty_main));
  for (size_t size = SELFMAG; size < whole.size(); size += size < 1000 ? 7 : 211) {
    write_file(scratch / "cut", whole.substr(0, size), k_private_file, Durability::cached);
    EXPECT_THAT(error_from([&] { inspect_program(scratch / "cut", {}); }),
                HasSubstr("/cut is truncated or corrupt"))
        << size;
    EXPECT_EQ(classify(scratch / "cut"), FileKind::elf_program);
  }
}

TEST_F(Inspect, NamesTheFileThatIsWrong) {
  build_constant("libown.so", "own", 1);
  build_printer("a.out", "own", "-L. -lown -Wl,-rpath,'$ORIGIN'");
  ASSERT_EQ(shell("truncate -s 2000 libown.so && mkfifo pipe"), "");
  const auto error_for = [&](const char* name) {
    return error_from([&] { inspect_program(scratch / name, {}); });
  };
  EXPECT_THAT(error_for("a.out"), AllOf(HasSubstr("libown.so is truncated"), HasSubstr("again")));
  EXPECT_THAT(error_for("source.c"), HasSubstr("source.c is not a Linux program"));
  EXPECT_THAT(error_for("pipe"), HasSubstr("pipe is not a regular file"));
}

TEST_F(Inspect, KnowsThisMachinesGlibcAndLibraries) {
  EXPECT_EQ(glibc_version(), gnu_get_libc_version());
  const Path library = build_constant("module/libown.so", "own", 1);
  ASSERT_EQ(shell("mkdir first && echo text > first/libown.so"), "");
  const std::string folders = formatted("{}:{}", scratch / "first", scratch / "module");
  EXPECT_EQ(find_library("libown.so", {{"LD_LIBRARY_PATH", folders}}), library);
  EXPECT_EQ(find_library("libown.so", {}), std::nullopt);
}

TEST_F(Inspect, ReadsTheLoadersCacheAsLdconfigDoes) {
  const auto cached = LibrarySearch(machine_architecture(), {}).find_in_cache("libm.so.6");
  EXPECT_THAT(words(shell("/sbin/ldconfig -p | grep -F libm.so.6")), Contains(cached.value()));
}

}  // namespace
}  // namespace gpurun

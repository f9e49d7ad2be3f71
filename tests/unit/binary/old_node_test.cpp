// Programs built here, on a node whose root is a real glibc 2.17 (from tests/toolkits.sh).
#include <sched.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/binary/library_search.hpp"
#include "common/system.hpp"
#include "tests/unit/binary/workshop.hpp"

namespace gpurun {
namespace {

using testing::HasSubstr;

/// As the real driver does, it needs parts of glibc that a new program does not name.
constexpr const char* k_driver = R"(
  #include <math.h>
  #include <pthread.h>
  int helper(void);
  static void* work(void* result) { *(double*)result = exp(*(double*)result) + helper(); return 0; }
  int cuInit(void) {
    double result = 0;
    pthread_t thread;
    pthread_create(&thread, 0, work, &result);
    pthread_join(thread, 0);
    return result;
  })";

/// The root has no shell, and system() needs one.
constexpr const char* k_shell = R"(
  #include <unistd.h>
  int main(int count, char** words) { return execl(words[count - 1], "", "GNU_LIBC_VERSION", NULL); })";

constexpr const char* k_program = R"(
  #include <dlfcn.h>
  #include <gnu/libc-version.h>
  #include <unistd.h>
  #include <filesystem>
  int main(int count, char**) {
    if (count == 1) execl("/proc/self/exe", "again", "again", nullptr);
    try {
      throw std::runtime_error(std::filesystem::read_symlink("/proc/self/exe"));
    } catch (const std::exception& error) {
      printf("%s on %s\n", error.what(), gnu_get_libc_version());
    }
    void* driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver) return puts(dlerror());
    printf("driver %d\n", ((int (*)())dlsym(driver, "cuInit"))());
    fflush(stdout);
    return system("/usr/bin/getconf");
  })";

class OldNode : public Workshop {
 protected:
  void SetUp() override {
    const Path root =
        Path(own_variable("GPURUN_TOOLKITS").value_or("/var/tmp/gpurun-toolkits")) / "glibc217";
    if (geteuid() != 0 || !file_exists(root)) {
      constexpr const char* k_reason = "needs root, and the glibc 2.17 of tests/toolkits.sh";
      ASSERT_FALSE(own_variable("CI")) << k_reason;
      GTEST_SKIP() << k_reason;
    }
    for_old_glibc = formatted("--sysroot={0} -B{0}/usr/lib64", shell_quote(root.native()));
    ASSERT_EQ(
        shell(formatted("mkdir -p dev etc proc sbin usr/bin usr/lib64 && cp -a {0}/lib64 . && "
                        "cp {0}/sbin/ldconfig sbin && cp {0}/usr/bin/getconf usr/bin",
                        shell_quote(root.native()))),
        "");
  }

  void install_driver(const Path& folder) const {
    build_constant(folder / "libnvidia-helper.so.1", "helper", 41, for_old_glibc);
    build_library(
        folder / "libcuda.so.1", k_driver,
        formatted("{} -Wl,--no-as-needed {}/libnvidia-helper.so.1 -lpthread -lm -lrt -ldl",
                  for_old_glibc, folder));
  }

  /// Returns what `action` prints, in a child process whose root is the scratch folder.
  std::string on_node(const std::function<void()>& action) const {
    Pipe output = make_pipe();
    fflush(nullptr);
    const pid_t child = fork();
    if (child == 0) {
      dup2(output.write_end.get(), STDOUT_FILENO);
      dup2(output.write_end.get(), STDERR_FILENO);
      say(error_from([&] {
        if (unshare(CLONE_NEWNS) != 0 ||
            mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
            mount("/proc", (scratch / "proc").c_str(), nullptr, MS_BIND | MS_REC, nullptr) != 0 ||
            mount("/dev", (scratch / "dev").c_str(), nullptr, MS_BIND | MS_REC, nullptr) != 0 ||
            chroot(scratch.path().c_str()) != 0 || chdir("/") != 0) {
          fail_errno("cannot enter the node");
        }
        action();
      }));
      _exit(0);
    }
    output.write_end.close();
    const std::string text = read_to_end(output.read_end.get());
    waitpid(child, nullptr, 0);
    return text;
  }

  static void say(const std::string& text) { write_all(STDOUT_FILENO, text, "stdout"); }

  std::string run(const char* program, const std::string& library_path = "") const {
    return on_node([&] {
      const std::string setting = "LD_LIBRARY_PATH=" + library_path;
      const std::array<const char*, 2> environment{setting.c_str(), nullptr};
      execle(program, program, nullptr, environment.data());
      fail_errno("cannot run {}", program);
    });
  }

  /// Lists what was shipped, and what is unmet.
  std::string bind(const std::vector<Library>& libraries,
                   const std::string& library_path = "") const {
    return on_node([&] {
      const Binding binding = bind_program("/a.out", libraries, blobs_in("/blobs"), "/the job",
                                           {{"LD_LIBRARY_PATH", library_path}});
      say(join(binding.shipped, " ") + (binding.shipped_loader ? " +glibc" : ""));
      for (const UnmetNeed& need : binding.unmet) {
        say(formatted(" -{}({})", need.soname, join(need.versions, " ")));
      }
    });
  }

  void expect_new_program_to_run(const std::string& flags, const std::string& library_path = "") {
    build("bin/sh", k_shell, for_old_glibc);
    write_file(scratch / "main.cpp", k_program);
    ASSERT_EQ(shell("c++ -std=c++17 main.cpp -o a.out -ldl " + flags), "");
    const auto libraries = ship(inspect_program(scratch / "a.out", {}));
    ASSERT_THAT(run("/a.out"), HasSubstr("libstdc++.so.6: cannot open"));

    EXPECT_EQ(bind(libraries, library_path), "libstdc++.so.6 libgcc_s.so.1 +glibc");
    EXPECT_EQ(run("/a.out", library_path),
              formatted("/a.out on {}\ndriver 42\nglibc 2.17\n", *glibc_version()));
  }

  std::string for_old_glibc;
};

TEST_F(OldNode, TellsItsGlibcVersion) {
  EXPECT_EQ(on_node([] { say(glibc_version().value_or("none")); }), "2.17");
}

TEST_F(OldNode, RunsANewProgramWithTheDriverInADefaultFolder) {
  install_driver("usr/lib64");
  expect_new_program_to_run("-pie");
}

TEST_F(OldNode, RunsANewProgramWithTheDriverInTheLoadersCache) {
  install_driver("opt/nvidia");
  write_file(scratch / "etc/ld.so.conf", "/opt/nvidia\n");
  ASSERT_EQ(run("/sbin/ldconfig"), "");
  EXPECT_EQ(on_node([] { say(find_library("libcuda.so.1", {}).value_or("none")); }),
            "/opt/nvidia/libcuda.so.1");
  expect_new_program_to_run("-no-pie");
}

TEST_F(OldNode, RunsANewProgramWithTheDriverOfAModule) {
  build_constant("usr/lib64/libcuda.so.1", "cuInit", 0, for_old_glibc);
  // With a RUNPATH, the driver would find the node's libpthread, which the new libc cannot serve.
  for_old_glibc += " -Wl,--enable-new-dtags,-rpath,/lib64";
  install_driver("compat");
  expect_new_program_to_run("", "/compat:/lib64");
}

TEST_F(OldNode, ShipsGlibcOnlyWhenSomethingInUseNeedsIt) {
  build_constant("laptop/libown.so", "own", 1, for_old_glibc);
  build_printer("old.out", "own", "laptop/libown.so " + for_old_glibc);
  const auto submit = [&] {
    EXPECT_EQ(shell("cp old.out a.out"), "");
    return bind(
        ship(inspect_program(scratch / "a.out", {{"LD_LIBRARY_PATH", scratch / "laptop"}})));
  };
  EXPECT_EQ(submit(), "libown.so");
  EXPECT_EQ(run("/a.out"), "1");

  build_library("laptop/libown.so", "int gettid(void); int own(void) { return 2 * !!gettid(); }");
  EXPECT_EQ(submit(), "libown.so +glibc");
  EXPECT_EQ(run("/a.out"), "2");
}

TEST_F(OldNode, NamesTheVersionsThatItLacksWhenGlibcWasNotShipped) {
  build("a.out", "int gettid(void); int main(void) { gettid(); }");
  EXPECT_THAT(bind({}), HasSubstr("-libc.so.6(GLIBC_2.30"));
}

}  // namespace
}  // namespace gpurun

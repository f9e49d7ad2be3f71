// Needs a new glibc and libstdc++, and does what programs started through ld.so get wrong.
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <thread>

int main(int argc, char** argv) {
  if (argc == 1) {
    execl("/proc/self/exe", argv[0], "again", nullptr);
    return EXIT_FAILURE;
  }
  std::thread([] { std::printf("own glibc %s\n", gnu_get_libc_version()); }).join();
  std::printf("self %s\n", std::filesystem::read_symlink("/proc/self/exe").filename().c_str());
  // As the CUDA runtime does.
  if (dlopen("libcuda.so.1", RTLD_NOW) == nullptr) {
    std::printf("%s\n", dlerror());
  }
  std::fflush(stdout);
  // NOLINTNEXTLINE(bugprone-command-processor): the node's own shell is what is tested.
  return std::system("getconf GNU_LIBC_VERSION") == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

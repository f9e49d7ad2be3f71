#include "common/binary/library_kind.hpp"

#include <algorithm>
#include <span>

#include "common/files.hpp"

namespace gpurun {
namespace {

// How names start.
constexpr auto k_loaders = std::to_array<std::string_view>({"ld-linux", "ld64.so"});
constexpr auto k_driver = std::to_array<std::string_view>(
    {"libcuda.so", "libnvidia-", "libcudadebugger.so", "libnvcuvid.so", "libnvoptix.so",
     "libGLX_nvidia.so", "libEGL_nvidia.so"});
constexpr auto k_toolkit = std::to_array<std::string_view>(
    {"libcudart.so",      "libcublas.so",     "libcublasLt.so",     "libnvblas.so",
     "libcufft.so",       "libcufftw.so",     "libcurand.so",       "libcusolver.so",
     "libcusolverMg.so",  "libcusparse.so",   "libcusparseLt.so",   "libcufile.so",
     "libcufile_rdma.so", "libcupti.so",      "libnvrtc.so",        "libnvrtc-builtins.so",
     "libnvJitLink.so",   "libnvfatbin.so",   "libnvvm.so",         "libnvjpeg.so",
     "libnvgraph.so",     "libnvToolsExt.so", "libnvtx3interop.so", "libnppc.so",
     "libnppi",           "libnpps.so",       "libcudnn.so",        "libcudnn_",
     "libnccl.so",        "libcutensor.so"});
/// Not /usr/local: what is there, the user has built.
constexpr auto k_system_folders =
    std::to_array<std::string_view>({"/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/"});

bool starts_with_any(std::string_view text, std::span<const std::string_view> starts) {
  return std::ranges::any_of(starts, [&](auto start) { return text.starts_with(start); });
}

}  // namespace

LibraryKind library_kind(const std::string& name, const std::optional<Path>& path) {
  const std::string file = Path(name).filename();
  if (starts_with_any(file, k_loaders)) {
    return LibraryKind::loader;
  }
  if (starts_with_any(file, k_glibc_core) || starts_with_any(file, k_glibc_rest)) {
    return LibraryKind::glibc;
  }
  if (starts_with_any(file, k_toolkit)) {
    return LibraryKind::toolkit;
  }
  if (starts_with_any(file, k_driver)) {
    return LibraryKind::driver;
  }
  // The toolkit has a copy too, but the node's knows where the node's OpenCL drivers are.
  if (file.starts_with("libOpenCL.so")) {
    return LibraryKind::system;
  }
  if (!path) {
    return LibraryKind::own;
  }
  if (is_stand_in(*path)) {
    return LibraryKind::driver;
  }
  return starts_with_any(path->lexically_normal().native(), k_system_folders) ? LibraryKind::system
                                                                              : LibraryKind::own;
}

std::vector<Path> companions_of(const Path& library) {
  const std::string name = library.filename();
  const bool is_nvrtc = name.starts_with("libnvrtc.so.");
  if (!is_nvrtc && !name.starts_with("libcudnn.so.")) {
    return {};
  }
  // libnvrtc.so.12 opens libnvrtc-builtins.so.12.4, and libcudnn.so.9 opens libcudnn_graph.so.9.
  const std::string major = ".so." + split(name, '.').at(2);
  const Path folder = canonical(library).parent_path();
  std::vector<Path> companions;
  for (const std::string& other : list_folder(folder)) {
    const bool is_its = is_nvrtc ? other.starts_with("libnvrtc-builtins" + major) &&
                                       std::ranges::count(other, '.') == 3
                                 : other.starts_with("libcudnn_") && other.ends_with(major);
    if (is_its && file_exists(folder / other)) {
      companions.push_back(folder / other);
    }
  }
  return companions;
}

bool is_stand_in(const Path& library) {
  std::error_code error;
  const Path real = std::filesystem::canonical(library, error);
  return std::ranges::any_of(std::array{library, real}, [](const Path& path) {
    return path.parent_path().filename() == "stubs" || path.native().starts_with("/usr/lib/wsl/");
  });
}

}  // namespace gpurun

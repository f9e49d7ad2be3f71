#include "common/binary/toolkit_search.hpp"

#include "common/binary/library_search.hpp"
#include "common/files.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

constexpr std::string_view k_cupti_prefix = "libcupti.so.";
constexpr int k_oldest_cupti = 11;
/// The file behind a soname is called after its year, as in libcupti.so.2025.3.1.
constexpr int k_first_cupti_year = 2000;

}  // namespace

std::vector<Path> toolkit_folders(const Environment& environment) {
  std::vector<Path> folders;
  if (const auto nvcc = find_program("nvcc", variable(environment, "PATH").value_or(""))) {
    std::error_code ignored;
    folders.push_back(canonical(*nvcc, ignored).parent_path().parent_path());
  }
  for (const char* name : {"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"}) {
    if (const auto folder = variable(environment, name)) {
      folders.emplace_back(*folder);
    }
  }
  folders.emplace_back("/usr/local/cuda");
  return folders;
}

std::optional<Version> cupti_release(const std::string& soname) {
  const auto release = soname.starts_with(k_cupti_prefix)
                           ? parse_version(soname.substr(k_cupti_prefix.size()))
                           : std::nullopt;
  const bool is_usable =
      release && release->major >= k_oldest_cupti && release->major < k_first_cupti_year;
  return is_usable ? release : std::nullopt;
}

std::vector<FoundCupti> find_cuptis(const Environment& environment) {
  const LibrarySearch search(machine_architecture(), environment);
  Strings folders = search.environment_folders();
  for (const Path& toolkit : toolkit_folders(environment)) {
    append(folders, {toolkit / "extras/CUPTI/lib64", toolkit / "lib64", toolkit / "lib"});
  }
  append(folders, search.default_folders());
  std::vector<FoundCupti> found;
  for (const Path folder : folders) {
    for (const std::string& name : list_folder(folder)) {
      const auto release = cupti_release(name);
      if (release && std::ranges::count(found, *release, &FoundCupti::release) == 0 &&
          file_exists(folder / name)) {
        found.push_back({*release, folder / name});
      }
    }
  }
  return found;
}

}  // namespace gpurun

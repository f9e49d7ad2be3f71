#include "agent/runner/node_facts.hpp"

#include <glob.h>

#include "common/binary/library_kind.hpp"
#include "common/binary/library_search.hpp"
#include "common/binary/toolkit_search.hpp"
#include "common/files.hpp"
#include "common/fit/lists.hpp"
#include "common/fit/modules.hpp"
#include "common/fit/version.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

constexpr std::array k_profilers = {"nvprof", "nsys", "ncu", "compute-sanitizer"};

/// What follows `key` in a file, up to a quote or the end of the line.
std::optional<std::string> value_in_file(const Path& file, std::string_view key) {
  const std::string text = read_file(file).value_or("");
  const size_t place = text.find(key);
  const size_t start =
      place == std::string::npos ? place : text.find_first_not_of(" \t:\"", place + key.size());
  if (start == std::string::npos) {
    return std::nullopt;
  }
  return text.substr(start, text.find_first_of("\"\n", start) - start);
}

std::optional<Toolkit> toolkit_at(const Path& folder) {
  if (!file_exists(folder / "bin/nvcc") && !file_exists(folder / "lib64")) {
    return std::nullopt;
  }
  if (auto named = toolkit_in_folder(folder)) {
    return named;
  }
  // 12040 stands for 12.4.
  const auto number = parse_integer(
      value_in_file(folder / "include/cuda_runtime_api.h", "#define CUDART_VERSION").value_or(""));
  if (!number) {
    return std::nullopt;
  }
  return Toolkit{.version = formatted("{}.{}", *number / 1000, *number % 1000 / 10),
                 .path = folder};
}

Strings matching(const std::string& pattern) {
  glob_t found{};
  Strings paths;
  if (glob(pattern.c_str(), 0, nullptr, &found) == 0) {
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  }
  globfree(&found);
  return paths;
}

/// `libcublas.so.12` and `libcublas.so.10.0`, but not the links for the linker, nor full versions.
bool is_toolkit_soname(const std::string& name) {
  const size_t suffix = name.find(".so.");
  return suffix != std::string::npos && std::ranges::count(name.substr(suffix), '.') <= 3 &&
         library_kind(name, std::nullopt) == LibraryKind::toolkit;
}

}  // namespace

NodeFacts basic_node_facts() {
  return {.host = host_name(), .architecture = machine_architecture(), .glibc = glibc_version()};
}

Strings toolkit_libraries_in(const Strings& folders) {
  Strings sonames;
  for (const auto& folder : folders) {
    Strings names = is_stand_in(Path(folder) / "any") ? Strings() : list_folder(folder);
    std::erase_if(names, std::not_fn(is_toolkit_soname));
    add_new(sonames, names);
  }
  return sonames;
}

void add_software_facts(NodeFacts& node, const Environment& environment) {
  node.cpu = value_in_file("/proc/cpuinfo", "model name");
  const LibrarySearch search(machine_architecture(), environment);
  Strings libraries = toolkit_libraries_in(search.environment_folders());
  add_new(libraries, toolkit_libraries_in(search.default_folders()));
  for (const auto& entry : words(read_file("/etc/ld.so.cache").value_or(""), {"\0/", 2})) {
    if (is_toolkit_soname(entry) && !lists(libraries, entry) && search.find(entry)) {
      libraries.push_back(entry);
    }
  }
  node.libraries = libraries;
  add_profilers(node, environment);
}

std::optional<Path> find_toolkit_program(const std::string& name, const Environment& environment) {
  Strings folders = {variable(environment, "PATH").value_or("")};
  for (const Path& toolkit : toolkit_folders(environment)) {
    folders.push_back(toolkit / "bin");
  }
  return find_program(name, join(folders, ":"));
}

std::optional<Path> find_in_nsight(const std::string& name) {
  Strings found;
  for (const char* pattern :
       {"nsight-compute/*/host/target-linux-*/", "nsight-compute/*/", "nsight-systems*/*/bin/"}) {
    append(found, matching(formatted("/opt/nvidia/{}{}", pattern, name)));
  }
  return found.empty() ? std::nullopt : std::optional<Path>(found.back());
}

void add_profilers(NodeFacts& node, const Environment& environment) {
  for (const char* name : k_profilers) {
    if (find_toolkit_program(name, environment) || find_in_nsight(name)) {
      add_new(node.profilers, {name});
    }
  }
}

void note_missing_profilers(NodeFacts& node) {
  std::ranges::copy_if(k_profilers, std::back_inserter(node.missing_profilers),
                       [&](const char* name) { return !lists(node.profilers, name); });
}

void add_gpu_facts(NodeFacts& node, const std::vector<GpuDevice>& devices,
                   const std::optional<std::string>& visible) {
  if (devices.empty()) {
    // nvidia-smi may merely be off the PATH. WSL and Jetson have devices of their own.
    if (std::ranges::none_of(std::array{"/dev/nvidiactl", "/proc/driver/nvidia", "/dev/dxg",
                                        "/dev/nvgpu", "/dev/nvhost-gpu"},
                             file_exists)) {
      node.has_gpu = false;
    }
    return;
  }
  node.has_gpu = true;
  if (parse_version(devices.front().driver)) {
    node.driver = devices.front().driver;
  }
  const Strings given = words(visible.value_or(""), ",");
  const auto is_given = [&](const GpuDevice& device) {
    return lists(given, device.index) || lists(given, device.uuid);
  };
  const bool can_tell = std::ranges::any_of(devices, is_given);
  for (const GpuDevice& device : devices) {
    if ((!can_tell || is_given(device)) &&
        std::ranges::count(node.gpus, device.model.name, &GpuModel::name) == 0) {
      node.gpus.push_back(device.model);
    }
  }
}

std::vector<Toolkit> toolkits_in_folders(const Strings& cuda_paths,
                                         const Environment& environment) {
  Strings folders;
  for (const auto& pattern : cuda_paths.empty()
                                 ? Strings{"/usr/local/cuda-*", "/opt/cuda-*", "/opt/cuda/*",
                                           "/usr/local/cuda", "/opt/cuda"}
                                 : cuda_paths) {
    append(folders, matching(pattern));
  }
  const auto nvcc = find_program("nvcc", variable(environment, "PATH").value_or(""));
  if (nvcc && cuda_paths.empty() && nvcc->parent_path() != "/usr/bin") {
    folders.push_back(nvcc->parent_path().parent_path());
  }
  // The longest name first: /usr/local/cuda-13 and /usr/local/cuda are links to cuda-13.0.
  std::ranges::stable_sort(folders, std::greater(), &std::string::size);
  std::vector<Toolkit> toolkits;
  std::set<Path> seen;
  for (const Path folder : folders) {
    std::error_code ignored;
    if (const auto toolkit = toolkit_at(folder);
        toolkit && seen.insert(canonical(folder, ignored)).second) {
      toolkits.push_back(*toolkit);
    }
  }
  return toolkits;
}

}  // namespace gpurun

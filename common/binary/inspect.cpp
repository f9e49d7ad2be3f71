#include "common/binary/inspect.hpp"

#include <algorithm>
#include <cstring>
#include <span>

#include "common/binary/cuda_runtime.hpp"
#include "common/binary/fat_binary.hpp"
#include "common/binary/library_kind.hpp"
#include "common/binary/library_search.hpp"

namespace gpurun {
namespace {

void keep_newer(std::optional<std::string>& kept, const std::optional<std::string>& other) {
  if (other && (!kept || strverscmp(kept->c_str(), other->c_str()) < 0)) {
    kept = other;
  }
}

void add_linkage(ProgramFacts& facts, const Linkage& linkage) {
  constexpr std::string_view k_glibc_version = "GLIBC_2";
  for (const auto& [library, versions] : linkage.wanted_versions) {
    for (const std::string& version : versions) {
      if (version.starts_with(k_glibc_version)) {
        keep_newer(facts.glibc, version.substr(k_glibc_version.size() - 1));
      }
    }
  }
  for (const std::string& name : linkage.needed) {
    facts.driver_api |= Path(name).filename().native().starts_with("libcuda.so");
  }
}

void add_content(ProgramFacts& facts, const ElfFile& elf) {
  const DeviceSections sections{elf.section(".nv_fatbin"), elf.section("__nv_relfatbin"),
                                elf.section("__nv_module_id")};
  for (const FatBinary& binary : read_fat_binaries(sections)) {
    if (std::ranges::find(facts.fat_binaries, binary) == facts.fat_binaries.end()) {
      facts.fat_binaries.push_back(binary);
      facts.sass.insert(facts.sass.end(), binary.sass.begin(), binary.sass.end());
      facts.ptx.insert(facts.ptx.end(), binary.ptx.begin(), binary.ptx.end());
    }
  }
  if (holds_cuda_runtime(elf)) {
    facts.cuda_runtime = CudaRuntime::linked_in;
    keep_newer(facts.cuda_version, cuda_runtime_version(elf));
  }
  // Many OpenCL programs load the library themselves.
  facts.opencl |= has_bytes(elf.section(".rodata"), "libOpenCL.so");
}

void add_shared_runtime(ProgramFacts& facts, const FoundLibrary& runtime) {
  facts.cuda_runtime = CudaRuntime::shared;
  keep_newer(facts.cuda_version, cuda_version_of_soname(runtime.soname));
  if (runtime.path) {
    keep_newer(facts.cuda_version, read_mapped(*runtime.path, [](std::string_view bytes) {
                 return cuda_runtime_version(ElfFile(bytes));
               }));
  }
}

/// For when no runtime gives its version.
std::optional<std::string> cuda_version_by_hints(const Inspection& inspection) {
  std::optional<std::string> version;
  for (const FoundLibrary& library : inspection.libraries) {
    keep_newer(version, cuda_version_of_soname(library.soname));
  }
  if (inspection.facts.cuda_runtime != CudaRuntime::none) {
    for (const FatBinary& binary : inspection.facts.fat_binaries) {
      keep_newer(version, cuda_version_of_ptx(binary.ptx_isa.value_or("")));
    }
  }
  return version;
}

/// The driver loads parts of glibc that the program does not name.
void complete_glibc(std::vector<FoundLibrary>& libraries, const LibrarySearch& search) {
  const auto libc = std::ranges::find(libraries, k_libc, &FoundLibrary::soname);
  if (libc == libraries.end() || !libc->path) {
    return;
  }
  const Strings folder{libc->path->parent_path()};
  for (const auto& family : {std::span<const std::string_view>(k_glibc_core),
                             std::span<const std::string_view>(k_glibc_rest)}) {
    for (const std::string_view soname : family) {
      const auto path = search.find_in(folder, std::string(soname));
      if (path && std::ranges::find(libraries, soname, &FoundLibrary::soname) == libraries.end()) {
        libraries.push_back({std::string(soname), LibraryKind::glibc, path});
      }
    }
  }
}

}  // namespace

Inspection inspect_program(const Path& program, const Environment& laptop) {
  const Linkage linkage = read_linkage(program);
  Inspection inspection{.facts = {.architecture = linkage.architecture,
                                  .interpreter = linkage.interpreter,
                                  .needed = linkage.needed,
                                  .symbol_versions = linkage.wanted_versions}};
  auto& [facts, libraries] = inspection;
  for (auto& [library, versions] : facts.symbol_versions) {
    sort_oldest_first(versions);
  }

  const LibrarySearch search(linkage.architecture, laptop);
  const auto files = search.load(program, [&](const std::string& name, std::optional<Path> path) {
    const bool is_interpreter = linkage.interpreter && inspection.libraries.empty();
    const LibraryKind kind = is_interpreter ? LibraryKind::loader : library_kind(name, path);
    if (kind == LibraryKind::driver || (path && is_stand_in(*path))) {
      path.reset();
    }
    inspection.libraries.push_back({name, kind, path});
    return path;
  });
  // Each file after the program has made one entry.
  for (size_t index = 0; index < files.size(); ++index) {
    const LoadedFile& file = files[index];
    if (file.path && (index == 0 || libraries[index - 1].kind == LibraryKind::own)) {
      add_linkage(facts, file.linkage);
      read_mapped(*file.path,
                  [&](std::string_view bytes) { add_content(inspection.facts, ElfFile(bytes)); });
    }
  }
  for (const FoundLibrary& library : libraries) {
    facts.opencl |= library.soname.starts_with("libOpenCL.so");
    if (library.soname.starts_with("libcudart.so")) {
      add_shared_runtime(facts, library);
    }
  }
  if (!facts.cuda_version) {
    facts.cuda_version = cuda_version_by_hints(inspection);
  }
  sort_oldest_first(facts.sass);
  sort_oldest_first(facts.ptx);
  complete_glibc(libraries, search);
  return inspection;
}

}  // namespace gpurun

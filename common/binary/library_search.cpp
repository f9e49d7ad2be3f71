#include "common/binary/library_search.hpp"

#include <fcntl.h>

#include <algorithm>

#include "common/binary/library_kind.hpp"
#include "common/binary/loader_cache.hpp"
#include "common/files.hpp"
#include "common/system.hpp"

namespace gpurun {

namespace fs = std::filesystem;

LibrarySearch::LibrarySearch(std::string architecture, const Environment& environment)
    : m_architecture(std::move(architecture)), m_cache(read_file("/etc/ld.so.cache").value_or("")) {
  if (const auto list = variable(environment, "LD_LIBRARY_PATH")) {
    m_environment_folders = split(replace_all(*list, ";", ":"), ':');
  }
  const std::string multiarch = formatted("lib/{}-linux-gnu", m_architecture);
  if (file_exists(Path("/") / multiarch / k_libc)) {
    m_lib = multiarch;
    m_default_folders = {"/" + m_lib, "/usr/" + m_lib, "/lib", "/usr/lib"};
  } else {
    m_lib = "lib64";
    m_default_folders = {"/lib64", "/usr/lib64"};
  }
}

std::vector<LoadedFile> LibrarySearch::load(const Path& program, const Choose& choose) const {
  // The program's $ORIGIN is where it really is; a library's is where it was found.
  Linkage linkage = read_linkage(program);
  std::vector<LoadedFile> files{{program, fs::canonical(program), std::move(linkage)}};
  const auto add = [&](const std::string& name, const std::optional<Path>& found, size_t by) {
    const std::optional<Path> path = choose(name, found);
    files.push_back({name, path, path ? read_linkage(*path) : Linkage(), by});
  };
  if (const auto interpreter = files.front().linkage.interpreter) {
    add(Path(*interpreter).filename(), if_loadable(*interpreter), 0);
  }
  for (size_t index = 0; index < files.size(); ++index) {
    for (const std::string& name : Strings(files[index].linkage.needed)) {
      if (std::none_of(files.begin() + 1, files.end(),
                       [&](const LoadedFile& file) { return file.answers_to(name); })) {
        add(name, find_for(files, index, name), index);
      }
    }
  }
  return files;
}

std::optional<Path> LibrarySearch::find_for(const std::vector<LoadedFile>& files, size_t requester,
                                            const std::string& name) const {
  const LoadedFile& file = files[requester];
  if (contains(name, "/")) {
    return if_loadable(expand({name}, file).front());
  }
  // An RPATH also serves the libraries below its owner, unless they have a RUNPATH.
  for (size_t index = requester; !file.linkage.runpath; index = files[index].requester) {
    if (auto found = find_in(expand(files[index].linkage.rpath, files[index]), name)) {
      return found;
    }
    if (index == 0) {
      break;
    }
  }
  if (auto found = find_in(expand(m_environment_folders, files.front()), name)) {
    return found;
  }
  if (auto found = find_in(expand(file.linkage.runpath.value_or(Strings()), file), name)) {
    return found;
  }
  return find_in_system(name);
}

std::optional<Path> LibrarySearch::find(const std::string& soname) const {
  const auto found = find_in(m_environment_folders, soname);
  return found ? found : find_in_system(soname);
}

std::optional<Path> LibrarySearch::find_in_system(const std::string& soname) const {
  const auto found = find_in_cache(soname);
  return found ? found : find_in(m_default_folders, soname);
}

std::optional<Path> LibrarySearch::find_in_cache(const std::string& soname) const {
  for (const Path& path : look_up_in_loader_cache(m_cache, soname)) {
    if (auto found = if_loadable(path)) {
      return found;
    }
  }
  return std::nullopt;
}

std::optional<Path> LibrarySearch::find_in(const Strings& folders,
                                           const std::string& soname) const {
  for (const std::string& folder : folders) {
    if (auto found = if_loadable(Path(folder) / soname)) {
      return found;
    }
  }
  return std::nullopt;
}

std::optional<Path> LibrarySearch::if_loadable(const Path& path) const {
  std::error_code error;
  const Fd file = fs::is_regular_file(path, error) ? try_open_file(path, O_RDONLY) : Fd();
  if (!file || elf_architecture(read_at(file.get(), 0, sizeof(Elf64_Ehdr))) != m_architecture) {
    return std::nullopt;
  }
  return fs::absolute(path);
}

Strings LibrarySearch::expand(Strings folders, const LoadedFile& owner) const {
  const std::string origin = owner.path->parent_path();
  using Token = std::pair<std::string_view, std::string_view>;
  const std::array tokens{Token("LIB", m_lib), Token("PLATFORM", m_architecture),
                          Token("ORIGIN", origin)};
  for (std::string& folder : folders) {
    if (!contains(folder, "$")) {
      continue;
    }
    for (const auto& [name, value] : tokens) {
      folder = replace_all(std::move(folder), formatted("${{{}}}", name), value);
      folder = replace_all(std::move(folder), formatted("${}", name), value);
    }
  }
  return folders;
}

std::optional<Path> find_library(const std::string& soname, const Environment& environment) {
  return LibrarySearch(machine_architecture(), environment).find(soname);
}

std::optional<std::string> glibc_version() {
  const auto libc = find_library(std::string(k_libc), {});
  if (!libc) {
    return std::nullopt;
  }
  // From the banner that libc prints when it is run. Its newest symbol version can be older.
  constexpr std::string_view k_before = " release version ";
  const MappedFile file(*libc);
  const size_t start = find_bytes(file.bytes(), k_before);
  if (start == std::string_view::npos) {
    return std::nullopt;
  }
  std::string_view version = file.bytes().substr(start + k_before.size());
  version = version.substr(0, version.find_first_not_of("0123456789."));
  return std::string(version.substr(0, version.find_last_not_of('.') + 1));
}

}  // namespace gpurun

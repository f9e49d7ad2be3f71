#include "client/source_scan.hpp"

#include <fcntl.h>

#include "common/build/nvcc.hpp"
#include "common/files.hpp"
#include "common/fit/lists.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

constexpr uint64_t k_max_source_size = 64 * k_mib;

constexpr std::array<std::pair<std::string_view, const char*>, 9> k_library_of_header{{
    {"cublas.h", "-lcublas"},
    {"cublas_v2.h", "-lcublas"},
    {"cublasLt.h", "-lcublasLt"},
    {"cufft.h", "-lcufft"},
    {"cufftXt.h", "-lcufft"},
    {"curand.h", "-lcurand"},
    {"cusparse.h", "-lcusparse"},
    {"cusolverDn.h", "-lcusolver"},
    {"nvrtc.h", "-lnvrtc"},
}};

/// What follows `#include`, if the line is such a directive.
std::optional<std::string_view> included_by(std::string_view line) {
  line = trim(without_bom(line));
  if (!line.starts_with('#') || !trim(line.substr(1)).starts_with("include")) {
    return std::nullopt;
  }
  return trim(trim(line.substr(1)).substr(std::string_view("include").size()));
}

/// The node has its own headers there, which go with its compiler.
bool is_system_folder(const Path& folder) {
  return folder.native().starts_with("/usr/") || folder.native().starts_with("/opt/");
}

bool is_nvcc_input(const Path& file) {
  return is_cuda_source(file) ||
         lists({".c", ".cc", ".cpp", ".cxx", ".o", ".a"}, file.extension().native());
}

/// The list of `-Ia,b`, `-I=a,b` or `--include-path=a,b`.
std::optional<std::string> include_folders_in(const std::string& argument) {
  for (const std::string_view option : {"-I=", "-I", "--include-path="}) {
    if (argument.starts_with(option) && argument != option) {
      return argument.substr(option.size());
    }
  }
  return std::nullopt;
}

class Scanner {
 public:
  explicit Scanner(Package& package) : m_package(package) {
    m_build.folder = m_here.relative_path();
  }

  void add_argument(const std::string& argument) {
    const bool is_bare = argument == "-I" || argument == "--include-path";
    if (const auto folders = std::exchange(m_after_bare_include, is_bare)
                                 ? argument
                                 : include_folders_in(argument)) {
      std::ranges::for_each(words(*folders, ","),
                            std::bind_front(&Scanner::add_include_folder, this));
    } else if (!argument.starts_with('-') && is_nvcc_input(argument)) {
      add_source(argument);
    } else if (!m_after_bare_include) {
      // Whatever else may name a file could change unseen.
      m_build.cacheable =
          m_build.cacheable && !contains(argument, "/") && !argument.starts_with("-L") &&
          std::ranges::none_of(paths_within(argument), file_exists) && !file_exists(argument);
      m_build.arguments.push_back(argument);
    }
  }

  void add_source(const Path& typed) {
    if (!file_exists(typed) || !is_regular_file(typed)) {
      fail(Problem::invalid, "{}: no such file; check the path", typed);
    }
    m_build.arguments.push_back(from_here(typed));
    m_waiting.push_back(resolved(typed));
  }

  SourceBuild finish() {
    while (!m_waiting.empty()) {
      const Path file = std::move(m_waiting.back());
      m_waiting.pop_back();
      if (m_seen.insert(file).second) {
        read(file);
      }
    }
    add_new(m_build.arguments, m_libraries);
    return m_build;
  }

 private:
  Path resolved(const Path& path) const { return (m_here / path).lexically_normal(); }

  /// Right on the node too, and never taken for an option.
  std::string from_here(const Path& path) const {
    const std::string relative = resolved(path).lexically_relative(m_here);
    return relative.starts_with('-') ? "./" + relative : relative;
  }

  void add_include_folder(const Path& folder) {
    if (is_system_folder(folder)) {
      m_build.arguments.push_back("-I" + folder.native());
      m_build.cacheable = m_build.cacheable && !is_editable(folder);
    } else {
      m_build.arguments.push_back("-I" + from_here(folder));
      m_include_folders.push_back(resolved(folder));
    }
  }

  void read(const Path& file) {
    if (m_seen.size() > k_max_files || file_size(file) > k_max_source_size) {
      fail(Problem::too_large,
           "at {}, the sources are more than {} files or one is over {}; build the program here, "
           "and submit that",
           file, k_max_files, format_size(k_max_source_size));
    }
    // Hashed and scanned in one reading, so that a file saved meanwhile cannot split them.
    std::string text = read_to_end(open_file(file, O_RDONLY).get());
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
      fail(Problem::invalid,
           "{} is saved as UTF-16, which nvcc on Linux cannot read; save it as UTF-8", file);
    }
    for (const auto& line : words(text, "\n")) {
      if (const auto operand = included_by(line)) {
        follow(*operand, file.parent_path());
      }
    }
    m_build.files.push_back({m_package.add_bytes(std::move(text)), file.relative_path()});
  }

  void follow(std::string_view operand, const Path& own_folder) {
    if (!operand.starts_with('"') && !operand.starts_with('<')) {
      m_build.cacheable = false;  // A macro.
      return;
    }
    const std::string name(operand.substr(1, operand.find_first_of("\">", 1) - 1));
    std::vector<Path> folders = m_include_folders;
    if (operand.starts_with('"')) {
      folders.insert(folders.begin(), own_folder);
    }
    for (const Path& folder : folders) {
      std::error_code ignored;
      const Path header = (folder / name).lexically_normal();
      if (is_regular_file(folder / name, ignored) && !equivalent(folder / name, header, ignored)) {
        m_build.cacheable = false;  // Its ".." leads out of a symlink's target.
      }
      if (is_regular_file(header, ignored)) {
        m_waiting.push_back(header);
        return;
      }
    }
    for (const auto& [header, library] : k_library_of_header) {
      if (name == header) {
        add_new(m_libraries, {library});
      }
    }
  }

  Package& m_package;
  Path m_here = current_folder();
  SourceBuild m_build;
  std::vector<Path> m_include_folders;
  std::vector<Path> m_waiting;
  std::set<Path> m_seen;
  Strings m_libraries;
  bool m_after_bare_include = false;
};

}  // namespace

bool is_cuda_source(const Path& file) {
  return file.extension() == ".cu";
}

SourceBuild scan_sources(const Path& source, const Strings& nvcc_args, Package& package) {
  Scanner scanner(package);
  scanner.add_source(source);
  for (const auto& argument : nvcc_args) {
    scanner.add_argument(argument);
  }
  return scanner.finish();
}

}  // namespace gpurun

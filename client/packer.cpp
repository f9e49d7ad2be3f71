#include "client/packer.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "client/local_build.hpp"
#include "client/source_scan.hpp"
#include "common/binary/inspect.hpp"
#include "common/binary/library_search.hpp"
#include "common/files.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view k_byte_order_mark = "\xef\xbb\xbf";

/// A script as a Windows editor saves it, made fit for the kernel and the shell.
Blob add_script(const Path& path, Package& package) {
  Fd file = open_file(path, O_RDONLY);
  const std::string start = read_at(file.get(), 0, 512);
  const size_t mark = start.starts_with(k_byte_order_mark) ? k_byte_order_mark.size() : 0;
  if (split(start, '\n').front().ends_with('\r')) {
    return package.add_bytes(replace_all(read_to_end(file.get()).substr(mark), "\r\n", "\n"));
  }
  return mark > 0 ? package.add_open_file(std::move(file), mark) : package.add_file(path);
}

class Packer {
 public:
  Packer(JobSpec& spec, Package& package) : m_spec(spec), m_package(package) {}

  void add_program(const Path& path, const std::string& name) {
    m_names.insert(name);
    if (classify(path) == FileKind::script) {
      m_spec.files.push_back({add_script(path, m_package), name, true});
      return;
    }
    take_needs(inspect_program(path, m_environment), name, FitCheck::strict);
    m_spec.files.push_back({m_package.add_open_file(open_file(path, O_RDONLY)), name, true});
  }

  /// A file or folder below the current one keeps its place; any other goes in under its name.
  void add_input(const std::string& typed) {
    if (!file_exists(typed)) {
      fail(Problem::invalid, "--in {}: no such file or folder; check the path", typed);
    }
    const Path path = (fs::current_path() / typed / "").lexically_normal().parent_path();
    const Path relative = path.lexically_relative(fs::current_path());
    const Path name = *relative.begin() == ".." ? path.filename() : relative;
    if (!is_directory(path)) {
      add_file(path, name);
      return;
    }
    for (const auto& entry : fs::recursive_directory_iterator(path)) {
      if (entry.is_regular_file()) {
        add_file(entry.path(), (name / entry.path().lexically_relative(path)).lexically_normal());
      }
    }
  }

 private:
  void add_file(const Path& path, const std::string& name) {
    if (!is_regular_file(path)) {
      fail(Problem::invalid, "--in {}: not a regular file; give a file or a folder", path);
    }
    if (!m_names.insert(name).second) {
      return;
    }
    if (m_names.size() > k_max_files) {
      fail(Problem::too_large, "--in names more than {} files; pack them in an archive",
           k_max_files);
    }
    const FileKind kind = classify(path);
    if (kind == FileKind::elf_program) {
      try {
        take_needs(inspect_program(path, m_environment), name, FitCheck::advisory);
      } catch (const Error&) {
        m_spec.files.push_back({m_package.add_file(path), name});  // Then it is only data.
        return;
      }
    }
    m_spec.files.push_back(
        {kind == FileKind::script ? add_script(path, m_package) : m_package.add_file(path), name,
         kind == FileKind::script || kind == FileKind::elf_program ||
             access(path.c_str(), X_OK) == 0});
  }

  /// The module is chosen for the program or, failing that, for the first CUDA program beside it.
  void take_needs(const Inspection& inspection, const std::string& name, FitCheck check) {
    ProgramNeeds& needs = m_spec.needs ? *m_spec.needs : m_spec.needs.emplace();
    const bool takes_over = needs.check != FitCheck::strict && !needs.facts.cuda_version &&
                            inspection.facts.cuda_version;
    if (needs.name.empty() || takes_over) {
      needs.name = name;
      needs.facts = inspection.facts;
      needs.check = check;
    }
    raise_glibc(inspection.facts.glibc);
    for (const auto& [soname, kind, path] : inspection.libraries) {
      if (std::ranges::count(needs.libraries, soname, &Library::soname) == 0) {
        needs.libraries.push_back(
            {soname, kind, path ? std::optional(m_package.add_library(*path)) : std::nullopt});
      }
      if (kind == LibraryKind::system) {
        raise_glibc(glibc_version());  // Which is what a system library was built for.
      }
    }
  }

  void raise_glibc(const std::optional<std::string>& version) {
    if (version_of(version) > version_of(m_spec.needs->glibc)) {
      m_spec.needs->glibc = version;
    }
  }

  JobSpec& m_spec;
  Package& m_package;
  Environment m_environment = current_environment();
  std::set<std::string> m_names;
};

}  // namespace

Path locate_program(const std::string& typed) {
  const auto found =
      file_exists(typed) ? Path(typed) : find_program(typed, own_variable("PATH").value_or(""));
  if (!found || !file_exists(*found)) {
    fail(Problem::invalid,
         "{}: no such file; build it first, or add --remote if it is on the cluster", typed);
  }
  if (is_directory(*found)) {
    fail(Problem::invalid, "{} is a directory; name the program in it", typed);
  }
  return *found;
}

void require_linux_program(const Path& path, bool or_library) {
  const FileKind kind = classify(path);
  if (kind == FileKind::elf_program ||
      kind == (or_library ? FileKind::elf_library : FileKind::script)) {
    return;
  }
  if (kind == FileKind::windows_program || kind == FileKind::mac_program) {
    fail(Problem::invalid,
         "{} is a {} program, and clusters run Linux; submit its source with 'gpurun submit "
         "FILE.cu'",
         path, kind == FileKind::windows_program ? "Windows" : "macOS");
  }
  if (kind == FileKind::elf_library || kind == FileKind::elf_object) {
    fail(Problem::invalid, "{} is {}, not a program; link it into one", path,
         kind == FileKind::elf_library ? "a library" : "an object file");
  }
  fail(Problem::invalid, "{} is not a Linux program; give a compiled one{}", path,
       or_library ? "" : ", a .cu file, or a script that starts with #!");
}

Task<> pack_job(JobSpec& spec, const Invocation& invocation, GatewayClient& gateway,
                Package& package) {
  Packer packer(spec, package);
  const bool is_source = !spec.remote && is_cuda_source(spec.program);
  if (!is_source && !invocation.nvcc_args.empty()) {
    fail(Problem::invalid, "--nvcc-arg is for compiling; name a .cu file as the program");
  }
  if (is_source) {
    const Path source = locate_program(spec.program);
    spec.name = spec.name.value_or(source.filename());
    spec.program = source.stem();
    spec.build = scan_sources(source, invocation.nvcc_args, package);
    const auto built = co_await build_locally(spec, gateway);
    if (built) {
      packer.add_program(*built, spec.program);
    }
  } else if (!spec.remote) {
    const Path program = locate_program(spec.program);
    require_linux_program(program, false);
    spec.program = program.filename();
    packer.add_program(program, spec.program);
  }
  for (const auto& input : invocation.inputs) {
    packer.add_input(input);
  }
  if (spec.needs && spec.needs->facts.cuda_version) {
    const auto nvcc = co_await find_local_nvcc();
    spec.needs->nvcc = nvcc ? std::optional(format_version(nvcc->version)) : std::nullopt;
  }
}

}  // namespace gpurun

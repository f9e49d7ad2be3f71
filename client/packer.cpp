#include "client/packer.hpp"

#include <fcntl.h>

#include "client/folder/contents.hpp"
#include "client/local_build.hpp"
#include "client/source_scan.hpp"
#include "common/binary/inspect.hpp"
#include "common/binary/library_kind.hpp"
#include "common/binary/library_search.hpp"
#include "common/files.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

constexpr size_t k_script_start = 64 * k_kib;
/// Of the programs that only lie beside a script, with nothing to say that it starts them.
constexpr size_t k_most_guessed_programs = 8;

/// A script as a Windows editor saves it, made fit for the kernel and the shell. Nothing if it is.
std::optional<Blob> add_mended_script(const Path& path, Package& package) {
  Fd file = open_file(path, O_RDONLY);
  const std::string start = read_at(file.get(), 0, 512);
  const size_t mark = start.size() - without_bom(start).size();
  if (split(start, '\n').front().ends_with('\r')) {
    return package.add_bytes(replace_all(read_to_end(file.get()).substr(mark), "\r\n", "\n"));
  }
  return mark > 0 ? std::optional(package.add_open_file(std::move(file), mark)) : std::nullopt;
}

class Packer {
 public:
  Packer(JobSpec& spec, Package& package) : m_spec(spec), m_package(package) {}

  /// `named`: the --in paths, as typed.
  void add_files(const Selection& selection, const Strings& named) {
    HashIndex index(m_package.indexes(), m_spec.origin.value());
    std::vector<const SelectedFile*> programs;
    std::string mentions = join(m_spec.args, " ") + join(named, " ");
    Contents contents = hash_selection(selection, index);
    index.save();
    const std::vector<bool> is_packed = add_packs(std::move(contents.packs), selection);
    for (size_t place = 0; place < selection.files.size(); ++place) {
      const SelectedFile& file = selection.files[place];
      const FileContent& content = contents.files[place];
      const bool is_main = file.path == selection.program;
      add_file(file, content, is_packed[place]);
      if (content.kind == FileKind::elf_program && is_main) {
        take_needs(inspect_program(file.source, m_environment), file.path, FitCheck::strict);
      } else if (content.kind == FileKind::elf_program) {
        programs.push_back(&file);
      } else if (is_main) {
        mentions += read_at(open_file(file.source, O_RDONLY).get(), 0, k_script_start);
      }
    }
    inspect_other_programs(programs, mentions);
  }

 private:
  /// Returns whether each of the selection's files is in one.
  std::vector<bool> add_packs(std::vector<Pack> packs, const Selection& selection) {
    std::vector<bool> is_packed(selection.files.size());
    for (Pack& pack : packs) {
      std::vector<BlobSource::Member> members;
      for (uint32_t& place : pack.files) {
        members.push_back({selection.files[place].source, selection.files[place].stamp.size});
        is_packed[place] = true;
        place += static_cast<uint32_t>(m_spec.files.size());
      }
      m_package.add_pack({pack.sha256, pack.size}, std::move(members));
      m_spec.packs.push_back(std::move(pack));
    }
    return is_packed;
  }

  void add_file(const SelectedFile& file, const FileContent& content, bool is_packed) {
    const bool is_script = content.kind == FileKind::script;
    const auto mended = is_script ? add_mended_script(file.source, m_package) : std::nullopt;
    if (!mended && !is_packed) {
      m_package.add_hashed_file(file.source, content.blob);
    }
    m_spec.files.push_back(
        {mended.value_or(content.blob), file.path,
         is_script || content.kind == FileKind::elf_program || file.stamp.is_executable(),
         file.stamp.modified_ns / k_ns_per_second});
  }

  /// Those that the job is likely to start: a build folder may hold hundreds that it does not.
  void inspect_other_programs(std::vector<const SelectedFile*> programs,
                              const std::string& mentions) {
    const auto unmentioned = std::ranges::stable_partition(programs, [&](const SelectedFile* file) {
      return contains(mentions, Path(file->path).filename().native());
    });
    const size_t mentioned = programs.size() - unmentioned.size();
    const bool guesses = mentioned == 0 && !m_spec.needs && !m_spec.build;
    programs.resize(guesses ? std::min(programs.size(), k_most_guessed_programs) : mentioned);
    for (const SelectedFile* file : programs) {
      try {
        take_needs(inspect_program(file->source, m_environment), file->path,
                   guesses ? FitCheck::off : FitCheck::advisory);
      } catch (const Error&) {
        continue;  // Then it is only data.
      }
    }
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
    needs.programs.push_back(name);
    raise_glibc(inspection.facts.glibc);
    for (const auto& [soname, kind, path] : inspection.libraries) {
      if (std::ranges::count(needs.libraries, soname, &Library::soname) == 0) {
        needs.libraries.push_back(add_library(soname, kind, path));
      }
      if (kind == LibraryKind::system && !std::exchange(m_has_system_library, true)) {
        raise_glibc(glibc_version());  // Which is what a system library was built for.
      }
    }
  }

  Library add_library(const std::string& soname, LibraryKind kind,
                      const std::optional<Path>& path) {
    Library library{soname, kind};
    if (path) {
      library.blob = m_package.add_library(*path);
      for (const Path& companion : companions_of(*path)) {
        library.companions.push_back({companion.filename(), m_package.add_library(companion)});
      }
    }
    return library;
  }

  void raise_glibc(const std::optional<std::string>& version) {
    if (version_of(version) > version_of(m_spec.needs->glibc)) {
      m_spec.needs->glibc = version;
    }
  }

  JobSpec& m_spec;
  Package& m_package;
  Environment m_environment = current_environment();
  bool m_has_system_library = false;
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
  fail(
      Problem::invalid, "{} is not a Linux program; give a compiled one{}", path,
      or_library ? "" : ", a .cu file, or a script that starts with #! and its interpreter's path");
}

Task<Selection> pack_job(JobSpec& spec, const PackOptions& options, GatewayClient& gateway,
                         Package& package) {
  spec.origin = current_folder();
  FolderRequest request{.folder = *spec.origin,
                        .home = own_variable("HOME").value_or("/"),
                        .args = spec.workdir ? Strings() : spec.args,
                        .inputs = options.inputs,
                        .bare = options.bare || spec.workdir};
  std::ranges::transform(spec.links, std::back_inserter(request.links),
                         &Environment::value_type::first);

  const bool is_source = !spec.remote && is_cuda_source(spec.program);
  if (!is_source && !options.nvcc_args.empty()) {
    fail(Problem::invalid, "--nvcc-arg is for compiling; name a .cu file as the program");
  }
  if (is_source) {
    const Path source = locate_program(spec.program);
    spec.name = spec.name.value_or(source.filename());
    request.program_name = spec.program = source.stem();
    spec.build = scan_sources(source, options.nvcc_args, package);
    request.program = co_await build_locally(spec, gateway);
  } else if (!spec.remote) {
    request.program = locate_program(spec.program);
    require_linux_program(*request.program, false);
  }

  Selection selection;
  // On a thread, so that Ctrl-C works while large files are read.
  const std::function<void()> pack = [&] {
    selection = select_files(request);
    spec.program = spec.remote ? spec.program : selection.program;
    spec.args = spec.workdir ? spec.args : selection.args;
    spec.folders = selection.folders;
    Packer(spec, package).add_files(selection, options.inputs);
  };
  co_await offload(pack);
  if (spec.needs && spec.needs->facts.cuda_version) {
    spec.needs->nvcc = co_await local_nvcc_version(gateway.home());
  }
  co_return selection;
}

}  // namespace gpurun

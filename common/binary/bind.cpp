#include "common/binary/bind.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "common/binary/elf_edit.hpp"
#include "common/binary/fat_binary.hpp"
#include "common/binary/library_kind.hpp"
#include "common/binary/library_search.hpp"
#include "common/binary/symbols.hpp"
#include "common/files.hpp"

namespace gpurun {
namespace {

namespace fs = std::filesystem;

/// The laptop's copy of a library, here on the node.
struct Offer {
  LibraryKind kind = LibraryKind::own;
  Path path;
  /// By their names.
  std::map<std::string, Path> companions;
};

bool is_glibc(LibraryKind kind) {
  return kind == LibraryKind::glibc || kind == LibraryKind::loader;
}

bool has_same_content(const Path& left, const Path& right) {
  return fs::equivalent(left, right) || MappedFile(left).bytes() == MappedFile(right).bytes();
}

bool needs_by_path(const Linkage& linkage) {
  return std::ranges::any_of(linkage.needed, [](const auto& name) { return contains(name, "/"); });
}

std::string file_name(const std::string& name) {
  return Path(name).filename();
}

Path make_numbered_folder(const Path& parent) {
  if (parent.native().find_first_of(":$") != std::string::npos) {
    fail(Problem::invalid,
         "the loader cannot search {}; give the site a work folder with no ':' or '$' in its path",
         parent);
  }
  make_folders(parent);
  for (size_t number = 0;; ++number) {
    Path folder = parent / std::to_string(number);
    if (fs::create_directory(folder)) {
      return folder;
    }
  }
}

class Binder {
 public:
  Binder(Path program, std::map<std::string, Offer> offers, const Environment& environment,
         AlwaysShipped always)
      : m_program(std::move(program)),
        m_always(always),
        m_offers(std::move(offers)),
        m_search(read_linkage(m_program).architecture, environment) {}

  Binding bind(const Path& folder) {
    // A library from the laptop has needs of its own, often a newer glibc.
    do {
      m_files = m_search.load(
          m_program, [this](const auto& name, const auto& found) { return choose(name, found); });
    } while (take_more());

    Binding binding{.shipped_loader = m_own_glibc, .unmet = unmet_needs()};
    for (const LoadedFile& file : libraries()) {
      if (m_taken.contains(file.name) && !is_glibc(m_offers.at(file.name).kind)) {
        binding.shipped.push_back(file.name);
      }
    }
    if (binding.unmet.empty() && (m_own_glibc || !binding.shipped.empty())) {
      rewire(make_numbered_folder(fs::absolute(folder)));
    }
    return binding;
  }

 private:
  std::span<const LoadedFile> libraries() const { return std::span(m_files).subspan(1); }

  std::optional<Path> choose(const std::string& name, const std::optional<Path>& found) {
    const auto offer = m_offers.find(name);
    if (offer == m_offers.end()) {
      return found;
    }
    // The user's library may have come with the job's folder, and be found there.
    const auto& [kind, path, companions] = offer->second;
    if (kind == LibraryKind::own && !m_taken.contains(name) &&
        (!found || contains(name, "/") || !has_same_content(*found, path))) {
      m_taken.insert(name);
    }
    return m_taken.contains(name) ? path : found;
  }

  Strings missing_versions(const LoadedFile& library) const {
    const Strings& defined = library.linkage.defined_versions;
    Strings missing;
    for (const LoadedFile& user : m_files) {
      for (const auto& [name, versions] : user.linkage.wanted_versions) {
        if (library.answers_to(name)) {
          std::ranges::copy_if(versions, std::back_inserter(missing), [&](const auto& version) {
            return std::ranges::find(defined, version) == defined.end();
          });
        }
      }
    }
    sort_oldest_first(missing);
    return missing;
  }

  bool will_do(const LoadedFile& library, const Offer& offer) const {
    if (m_always == AlwaysShipped::everything || !library.path ||
        !missing_versions(library).empty()) {
      return false;
    }
    if (is_glibc(offer.kind)) {
      return m_always != AlwaysShipped::glibc;
    }
    // Only the laptop's files were linked against the laptop's copy.
    std::vector<Path> users{m_program};
    for (const LoadedFile& file : libraries()) {
      const auto other = m_offers.find(file.name);
      if (other != m_offers.end() && !is_glibc(other->second.kind) &&
          (other->second.kind == LibraryKind::own || m_taken.contains(file.name))) {
        users.push_back(*file.path);
      }
    }
    return !lacks_symbols(*library.path, offer.path, users);
  }

  /// Takes the laptop's copy of each library that will not do. False if there was none to take.
  bool take_more() {
    const size_t before = m_taken.size();
    for (const LoadedFile& file : libraries()) {
      const auto offer = m_offers.find(file.name);
      if (offer == m_offers.end() || m_taken.contains(file.name) || will_do(file, offer->second)) {
        continue;
      }
      if (is_glibc(offer->second.kind)) {
        take_glibc();
      } else {
        m_taken.insert(file.name);
      }
    }
    return m_taken.size() != before;
  }

  void take_glibc() {
    // The loader comes first among the libraries.
    if (!m_files.front().linkage.interpreter || !m_offers.contains(libraries().front().name) ||
        !m_offers.contains(std::string(k_libc))) {
      return;
    }
    m_own_glibc = true;
    for (const auto& [name, offer] : m_offers) {
      if (is_glibc(offer.kind)) {
        m_taken.insert(name);
      }
    }
  }

  std::vector<UnmetNeed> unmet_needs() const {
    std::vector<UnmetNeed> unmet;
    for (const LoadedFile& file : libraries()) {
      // The loader only warns about a library that has no versions at all.
      const Strings versions =
          file.linkage.defined_versions.empty() ? Strings() : missing_versions(file);
      if (!file.path || !versions.empty()) {
        unmet.push_back({file.name, library_kind(file.name, file.path), versions});
      }
    }
    return unmet;
  }

  void rewire(const Path& folder) const {
    ElfEdit edit{.search_path = join(search_path(folder), ":")};
    // A library with a RUNPATH ignores the program's RPATH, but takes what is already loaded.
    Strings named = m_files.front().linkage.needed;
    const auto load_at_start = [&](const std::string& name) {
      if (m_taken.contains(name) && std::ranges::find(named, name) == named.end()) {
        named.push_back(name);
        edit.also_needed.push_back(file_name(name));
      }
    };
    for (const LoadedFile& file : libraries()) {
      if (m_own_glibc && &file == &libraries().front()) {
        edit.interpreter = folder / file.name;
      } else {
        load_at_start(file.name);
      }
      // The edit leaves only the file's name of a library that is needed by path.
      if (!m_taken.contains(file.name) && contains(file.name, "/")) {
        fs::create_symlink(*file.path, folder / file_name(file.name));
      }
    }
    for (const std::string_view name : k_glibc_core) {
      load_at_start(std::string(name));
    }
    for (const std::string& name : m_taken) {
      place(m_offers.at(name), folder / file_name(name));
    }
    for (const std::string& name : m_taken) {
      for (const auto& [companion, path] : m_offers.at(name).companions) {
        if (!m_taken.contains(companion)) {
          place({.path = path}, folder / file_name(companion));
        }
      }
    }
    edit_elf(m_program, edit);
  }

  static void place(const Offer& offer, const Path& target) {
    if (file_exists(target)) {
      fail(Problem::refused,
           "two of the program's libraries are called {}; give each its own name with -Wl,-soname",
           target.filename());
    }
    if (offer.kind == LibraryKind::loader) {
      // The kernel wants it executable, which a blob is not.
      write_file(target, MappedFile(offer.path).bytes(), k_private_program, Durability::cached);
      return;
    }
    fs::create_symlink(fs::absolute(offer.path), target);
    if (needs_by_path(read_linkage(target))) {
      edit_elf(target, {});
    }
  }

  /// The job's folder, then the node's in the order that they had.
  Strings search_path(const Path& folder) const {
    const Linkage& program = m_files.front().linkage;
    Strings folders{folder};
    const auto add = [&](const Strings& more) {
      folders.insert(folders.end(), more.begin(), more.end());
    };
    add(program.rpath);
    Strings later = program.runpath.value_or(Strings());
    if (m_own_glibc && relies_on_default_folders()) {
      const Strings& defaults = m_search.default_folders();
      later.insert(later.end(), defaults.begin(), defaults.end());
    }
    if (!later.empty()) {
      add(m_search.environment_folders());
      add(later);
    }
    return folders;
  }

  /// The laptop's loader reads the node's cache, but has other folders built in.
  bool relies_on_default_folders() const {
    Strings names{"libcuda.so.1"};
    for (const LoadedFile& file : libraries()) {
      names.push_back(file.name);
    }
    return std::ranges::any_of(names, [&](const std::string& name) {
      return !m_search.find_in_cache(name) && m_search.find_in(m_search.default_folders(), name);
    });
  }

  Path m_program;
  AlwaysShipped m_always;
  std::map<std::string, Offer> m_offers;
  LibrarySearch m_search;
  std::vector<LoadedFile> m_files;
  /// The offers in use.
  std::set<std::string> m_taken;
  bool m_own_glibc = false;
};

}  // namespace

Binding bind_program(const Path& program, const std::vector<Library>& libraries,
                     const ShippedPath& blob_path, const Path& folder,
                     const Environment& environment, AlwaysShipped always) {
  std::map<std::string, Offer> offers;
  for (const auto& [soname, kind, blob, companions] : libraries) {
    if (const auto path = blob && kind != LibraryKind::driver ? blob_path(*blob) : std::nullopt) {
      Offer& offer = offers.try_emplace(soname, Offer{kind, *path}).first->second;
      for (const Companion& companion : companions) {
        offer.companions[companion.name] = blob_path(companion.blob).value();
      }
    }
  }
  return Binder(program, std::move(offers), environment, always).bind(folder);
}

}  // namespace gpurun

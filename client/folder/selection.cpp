#include "client/folder/selection.hpp"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "client/folder/folder_scan.hpp"
#include "client/folder/summary.hpp"
#include "common/files.hpp"

namespace gpurun {
namespace {

namespace fs = std::filesystem;

constexpr size_t k_listed_left_out = 10;

/// Goes from the most explicit to the least, so that what is named counts against no folder limit.
class Selector {
 public:
  explicit Selector(const FolderRequest& request)
      : m_request(request), m_root(fs::canonical(request.folder)), m_ignore(m_root) {}

  Selection run() {
    const auto place = m_request.program && !m_request.program_name
                           ? place_of(absolute(*m_request.program))
                           : std::nullopt;
    if (place && !is_linked(*place)) {
      add_program(*place);
    }
    for (const auto& typed : m_request.inputs) {
      add_input(typed);
    }
    for (const auto& argument : m_request.args) {
      m_selection.args.push_back(add_argument(argument));
    }
    const auto why_not = add_current_folder();
    if (m_selection.program.empty() && (m_request.program || m_request.program_name)) {
      add_program(free_name(m_request.program_name ? *m_request.program_name
                                                   : m_request.program->filename().native()));
    }
    return finish(why_not);
  }

 private:
  Path absolute(const Path& typed) const {
    return (m_root / typed / "").lexically_normal().parent_path();
  }

  /// Its path below the current folder, which it may reach by another name, as $PWD does.
  std::optional<std::string> place_of(const Path& path) const {
    std::error_code missing;
    Path above = is_within(path.native(), m_root.native()) ? m_root : path;
    while (above != m_root && !fs::equivalent(above, m_root, missing)) {
      if (!above.has_relative_path()) {
        return std::nullopt;
      }
      above = above.parent_path();
    }
    return path == above ? "" : path.lexically_relative(above).native();
  }

  bool holds_home(const Path& folder) const {
    return !folder.has_relative_path() ||
           resolve_within(m_request.home, {fs::canonical(folder)}).has_value();
  }

  bool is_linked(const std::string& path) const {
    return std::ranges::any_of(m_request.links,
                               [&](const auto& link) { return is_within(path, link); });
  }

  /// Whether a link, or an input from outside, stands in this path's place.
  bool is_displaced(const std::string& path) const {
    return is_linked(path) || m_outside.contains(path.substr(0, path.find('/')));
  }

  bool is_in_use(const std::string& name) const {
    const auto uses = [&](const std::string& path) { return is_within(path, name); };
    return std::ranges::any_of(m_settled, uses) || std::ranges::any_of(m_request.links, uses) ||
           std::ranges::any_of(m_selection.folders, uses);
  }

  std::string free_name(const std::string& wanted) const {
    std::string name = wanted;
    for (int number = 2; is_in_use(name); ++number) {
      name = formatted("{}-{}", wanted, number);
    }
    return name;
  }

  void add_file(SelectedFile file) {
    if (m_settled.insert(file.path).second) {
      m_selection.files.push_back(std::move(file));
    }
    if (m_selection.files.size() > k_max_files) {
      fail(Problem::too_large, "the job has over {} files; pack them in an archive, or use --link",
           k_max_files);
    }
  }

  void add_program(const std::string& path) {
    m_selection.program = path;
    if (m_request.program) {
      const Path source = m_root / *m_request.program;
      const auto stamp = stamp_of(source);
      if (!stamp) {
        fail_errno("cannot examine {}", source);
      }
      add_file({source, path, *stamp});
    }
  }

  /// Adds all that may go of a folder, or nothing and says which limit it is over.
  std::optional<std::string> add_folder(const Path& source, const std::string& path,
                                        bool is_input) {
    ScanRequest request{.source = source, .path = path, .bounds = {m_root}};
    request.is_settled = [&](const std::string& entry) {
      return m_settled.contains(entry) || is_linked(entry);
    };
    request.ignore = &m_ignore;
    std::optional<IgnoreRules> its_own;
    if (is_input) {
      const Path real = fs::canonical(source);
      request.bounds.insert(request.bounds.begin(), real);
      // One that holds the current folder is the project, and has the usual things to leave out.
      request.takes_all = !is_within(m_root.native(), real.native());
      request.ignore = request.takes_all ? nullptr : &its_own.emplace(real);
      request.ignore_below = path;
      request.max_files = k_max_files;
      request.max_bytes = UINT64_MAX;
    }
    Scan scan = m_settled.contains(path) ? Scan() : scan_folder(request);
    if (scan.excess) {
      return scan.excess;
    }
    m_settled.reserve(m_settled.size() + scan.files.size());
    for (auto& file : scan.files) {
      add_file(std::move(file));
    }
    append(m_selection.folders, scan.folders);
    for (auto& [left, reason] : scan.left_out) {
      m_passed_over.emplace(std::move(left), std::move(reason));
    }
    m_settled.insert(path);
    return std::nullopt;
  }

  void add_input(const std::string& typed) {
    const Path source = absolute(typed);
    const auto stamp = typed.empty() ? std::nullopt : stamp_of(source);
    if (!stamp) {
      fail(Problem::invalid, "--in {}: no such file or folder; check the path", typed);
    }
    const auto place = place_of(source);
    const std::string path = place.value_or(source.filename());
    if (!place && m_outside.contains(path) && m_outside.at(path) == source) {
      return;
    }
    if (place ? is_displaced(path) : path.empty() || is_in_use(path)) {
      fail(Problem::invalid, "--in {}: the job already has something called '{}'; rename one",
           typed, path);
    }
    if (stamp->is_file()) {
      add_file({source, path, *stamp});
    } else if (!stamp->is_folder()) {
      fail(Problem::invalid, "--in {}: not a regular file; give a file or a folder", typed);
    } else if (const auto excess = add_folder(source, path, true)) {
      fail(Problem::too_large, "--in {}: {}; pack them in an archive, or use --link", typed,
           *excess);
    }
    if (!place) {
      m_outside.emplace(path, source);
    }
  }

  /// The argument as the job needs it. It may be a path, or end with `=PATH`.
  std::string add_argument(const std::string& argument) {
    constexpr int k_most_tries = 3;  // --set=key=PATH
    size_t start = 0;
    for (int tries = 0; tries < k_most_tries && start < argument.size(); ++tries) {
      if (const auto path = add_named(argument.substr(start))) {
        return argument.substr(0, start) + *path;
      }
      start = std::min(argument.find('=', start), argument.size()) + 1;
    }
    return argument;
  }

  /// What the job must call it; nothing if it does not seem to be a path.
  std::optional<std::string> add_named(const std::string& typed) {
    const bool is_absolute = typed.starts_with('/');
    const bool exists = file_exists(m_root / typed);
    const bool may_be_output =
        is_absolute || (!contains(typed, "=") && file_exists((m_root / typed).parent_path()));
    if (!exists && !may_be_output) {
      return std::nullopt;
    }
    const Path source = absolute(typed);
    const auto stamp = stamp_of(source);
    // Seen from the root, /scratch on the cluster would seem to be part of the project.
    auto place = is_absolute && m_root == "/" ? std::nullopt : place_of(source);
    if (!place) {
      place = place_of_outside(source);
      if (!place && stamp && stamp->is_file()) {
        m_named_in_vain.emplace(typed, "outside this folder");
      }
    } else if (stamp) {
      add_named_entry({source, *place, *stamp});
    } else {
      add_empty_folder(std::string(parent_part(*place)));
    }
    if (!place || !(is_absolute || contains(typed, "../"))) {
      return typed;
    }
    // Without the dot, a name might be looked for in PATH, or read as an option.
    return (place->empty() ? "." : "./" + *place) + (typed.ends_with('/') ? "/" : "");
  }

  std::optional<std::string> place_of_outside(const Path& source) const {
    for (const auto& [name, input] : m_outside) {
      if (is_within(source.native(), input.native())) {
        return name + source.native().substr(input.native().size());
      }
    }
    return std::nullopt;
  }

  void add_named_entry(const SelectedFile& entry) {
    if (entry.path.empty() || m_settled.contains(entry.path) || is_displaced(entry.path)) {
      return;
    }
    const auto real = resolve_within(entry.source, {m_root});
    std::optional<std::string> reason;
    if (!real) {
      reason = k_reason_leads_outside;
    } else if (leads_to_key(entry.path) || leads_to_key(*real)) {
      reason = k_reason_key;
    } else if (entry.stamp.is_file()) {
      add_file(entry);
    } else if (!entry.stamp.is_folder()) {
      reason = "not a regular file";
    } else {
      reason = holds_home(entry.source) ? "holds the home folder"
                                        : add_folder(entry.source, entry.path, false);
    }
    if (reason && entry.stamp.is_folder()) {
      add_empty_folder(entry.path);  // It may be where the output goes.
    }
    if (reason) {
      m_named_in_vain.emplace(entry.path + (entry.stamp.is_folder() ? "/" : ""), *reason);
    }
  }

  void add_empty_folder(const std::string& path) {
    const auto stamp = stamp_of(m_root / path);
    const bool can_be_folder = stamp ? stamp->is_folder() : errno == ENOENT;
    if (can_be_folder && !path.empty() && !is_displaced(path)) {
      m_selection.folders.push_back(path);
    }
  }

  /// Why it does not go, if so.
  std::optional<std::string> add_current_folder() {
    if (m_settled.contains("")) {  // By `--in .`.
      return std::nullopt;
    }
    if (m_request.bare) {
      return "--bare";
    }
    return holds_home(m_root) ? "home folder or above" : add_folder(m_root, "", false);
  }

  Selection finish(const std::optional<std::string>& why_not) {
    std::ranges::sort(m_selection.files, {}, &SelectedFile::path);
    const std::set folders(m_selection.folders.begin(), m_selection.folders.end());
    m_selection.folders.assign(folders.begin(), folders.end());

    const auto list = [&](const std::string& path, const std::string& reason) {
      if (++m_selection.left_out_count <= k_listed_left_out) {
        m_selection.left_out.push_back({path, reason});
      }
    };
    for (const auto& [path, reason] : m_named_in_vain) {
      list(path, reason);
    }
    for (const auto& [path, reason] : m_passed_over) {
      if (!m_named_in_vain.contains(path) &&
          !m_settled.contains(path.substr(0, path.find_last_not_of('/') + 1))) {
        list(path, reason);
      }
    }
    m_selection.summary = summarise(m_selection, why_not);
    m_selection.folder_stays = why_not.has_value();
    if (why_not) {
      list("the rest of this folder", *why_not);
    }
    return std::move(m_selection);
  }

  const FolderRequest& m_request;
  Path m_root;
  IgnoreRules m_ignore;
  Selection m_selection;
  /// Files that go, and folders that have been scanned.
  std::unordered_set<std::string> m_settled;
  /// Inputs from outside the folder, by their names in the job.
  std::map<std::string, Path> m_outside;
  // From a path that is left out to the reason.
  std::map<std::string, std::string> m_named_in_vain;
  std::map<std::string, std::string> m_passed_over;
};

}  // namespace

Selection select_files(const FolderRequest& request) {
  return Selector(request).run();
}

}  // namespace gpurun

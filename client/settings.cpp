#include "client/settings.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "client/folder/exclusions.hpp"
#include "common/files.hpp"
#include "common/toml.hpp"

namespace gpurun {
namespace {

bool is_own(const Path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && status.st_uid == geteuid();
}

/// The search ends at the top of a repository, and passes over a stranger's file further up, such
/// as one in /tmp.
std::optional<Path> find_project_file(const Path& start) {
  for (Path folder = start;; folder = folder.parent_path()) {
    Path file = folder / "gpurun.toml";
    if (folder == start ? file_exists(file) : is_own(file)) {
      return file;
    }
    if (file_exists(folder / ".git") || folder == folder.parent_path()) {
      return std::nullopt;
    }
  }
}

void lay_over(ProjectSettings& settings, const Path& file) {
  load_toml(file, settings);
  try {
    validate(settings);
    validate_modules(settings.modules);
    validate_environment(settings.env);
  } catch (const Error& error) {
    fail(Problem::invalid, "{}: {}", file, error.what());
  }
}

/// An `in` of a project's file, which may name nothing outside the project, even by a symlink.
std::string input_of_project(const Path& file, const std::string& input) {
  const Path project = canonical(file.parent_path());
  const Path path = weakly_canonical(project / input);
  const Path below = path.lexically_relative(project);
  // In a home folder, such a file could otherwise name ~/.ssh.
  if (std::ranges::any_of(
          below, [](const Path& part) { return part != "." && part.native().starts_with('.'); })) {
    fail(Problem::invalid,
         "{}: 'in': {} is hidden, or not below that file's folder; give it with --in", file, input);
  }
  if (leads_to_key(below.native())) {
    fail(Problem::invalid, "{}: 'in': {} looks like a key; if it is to be sent, give it with --in",
         file, input);
  }
  return path;
}

}  // namespace

ProjectSettings load_settings(const Home& home, const Path& folder) {
  ProjectSettings settings;
  lay_over(settings, home.settings_file());
  if (const auto file = find_project_file(folder)) {
    const Strings users_own = std::exchange(settings.in, {});
    lay_over(settings, *file);
    std::ranges::transform(settings.in, settings.in.begin(),
                           std::bind_front(input_of_project, *file));
    append(settings.in, users_own);
  }
  return settings;
}

void apply_defaults(JobSpec& spec, const ProjectSettings& defaults) {
  spec.resources = with_defaults(spec.resources, defaults);
  spec.site = spec.site ? spec.site : defaults.site;
  spec.modules = spec.modules.empty() ? defaults.modules : spec.modules;
  spec.env.insert(defaults.env.begin(), defaults.env.end());
}

void apply_file_defaults(JobSpec& spec, PackOptions& packing, const ProjectSettings& defaults) {
  spec.outputs = spec.outputs.empty() ? defaults.out : spec.outputs;
  spec.links.insert(defaults.link.begin(), defaults.link.end());
  append(packing.inputs, defaults.in);
  packing.bare = packing.bare || defaults.bare;
}

}  // namespace gpurun

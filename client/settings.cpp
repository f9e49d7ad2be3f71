#include "client/settings.hpp"

#include <sys/stat.h>
#include <unistd.h>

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
    const Path file = folder / "gpurun.toml";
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

}  // namespace

ProjectSettings load_settings(const Home& home, const Path& folder) {
  ProjectSettings settings;
  lay_over(settings, home.settings_file());
  if (const auto file = find_project_file(folder)) {
    lay_over(settings, *file);
  }
  return settings;
}

void apply_defaults(JobSpec& spec, const ProjectSettings& defaults) {
  spec.resources = with_defaults(spec.resources, defaults);
  spec.site = spec.site ? spec.site : defaults.site;
  spec.modules = spec.modules.empty() ? defaults.modules : spec.modules;
  spec.env.insert(defaults.env.begin(), defaults.env.end());
}

}  // namespace gpurun

// Defaults for jobs, from the project's gpurun.toml and the user's config.toml.
#pragma once

#include "client/packer.hpp"
#include "common/home.hpp"
#include "schema/job.hpp"

namespace gpurun {

/// All that a project may set. A cloned repository must not be able to run a command, pass a raw
/// scheduler argument, or send a file from elsewhere on the laptop.
struct ProjectSettings : Resources {
  std::optional<std::string> site;
  Strings modules;
  Environment env;
  /// As the options of these names.
  Strings in;
  Strings out;
  Environment link;
  bool bare = false;
};
BOOST_DESCRIBE_STRUCT(ProjectSettings, (Resources), (site, modules, env, in, out, link, bare))

/// The user's, with those of the nearest gpurun.toml at or above `folder` laid over them.
ProjectSettings load_settings(const Home& home, const Path& folder);

/// Fills in what `spec` leaves open.
void apply_defaults(JobSpec& spec, const ProjectSettings& defaults);
void apply_file_defaults(JobSpec& spec, PackOptions& packing, const ProjectSettings& defaults);

}  // namespace gpurun

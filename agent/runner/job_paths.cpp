#include "agent/runner/job_paths.hpp"

#include "common/system.hpp"

namespace gpurun {

Path home_folder() {
  return own_variable("HOME").value_or("/");
}

std::string with_home(const std::string& path) {
  return path == "~" || path.starts_with("~/") ? home_folder().native() + path.substr(1) : path;
}

Path working_folder(const JobSpec& spec, const Path& job_folder) {
  return spec.workdir ? home_folder() / with_home(*spec.workdir) : job_folder;
}

}  // namespace gpurun

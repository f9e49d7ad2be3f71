#include "agent/relay/site_folder.hpp"

#include "agent/task_epilog.hpp"
#include "common/files.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

std::string required_variable(const Environment& environment, const std::string& name) {
  const auto value = variable(environment, name);
  if (!value) {
    fail(Problem::invalid, "${} is not set in a login shell on {}; correct the site's work_dir",
         name, host_name());
  }
  return *value;
}

/// Returns their architectures.
Strings install_agents(const Path& folder) {
  make_folders(folder);
  install_task_epilog(folder);
  const Path own_folder = own_executable().parent_path();
  Strings architectures;
  for (const auto& name : list_folder(own_folder)) {
    if (name.starts_with(k_agent_prefix)) {
      copy_unless_present(own_folder / name, folder / name);
      architectures.push_back(name.substr(k_agent_prefix.size()));
    }
  }
  return architectures;
}

}  // namespace

Path expand_work_dir(const std::string& work_dir, const Environment& environment) {
  const bool from_home = work_dir == "~" || work_dir.starts_with("~/");
  const Strings parts = split(from_home ? "." + work_dir.substr(1) : work_dir, '$');
  std::string expanded = parts[0];
  for (std::string_view part : std::span(parts).subspan(1)) {
    const size_t brace = part.starts_with('{') && contains(part, "}") ? 1 : 0;
    part.remove_prefix(brace);
    size_t length = 0;
    while (is_word(part.substr(length, 1), "_")) {
      ++length;
    }
    expanded += required_variable(environment, std::string(part.substr(0, length)));
    expanded += part.substr(length + brace);
  }
  return expanded.starts_with('/') ? Path(expanded)
                                   : Path(required_variable(environment, "HOME")) / expanded;
}

Welcome prepare_site_folder(const Hello& hello, const Environment& environment) {
  // A folder of our own, since the work folder may be shared, and its mode is not ours to change.
  const SiteLayout site{
      (expand_work_dir(hello.work_dir, environment) / ".gpurun").lexically_normal()};
  try {
    make_private_folder(site.root);
  } catch (const Error& error) {
    fail(Problem::invalid,
         "{}; set the site's work_dir (--work-dir) to a folder that you can write", error.what());
  }
  for (const Path& folder : {site.blobs(), site.allocations(), site.jobs(), site.logs()}) {
    make_folders(folder);
  }
  const Path agents = site.agents() / hello.release;
  return {.host = host_name(),
          .user = variable(environment, "USER").value_or(""),
          .shell = own_variable("SHELL").value_or("/bin/sh"),
          .root = site.root,
          .agent_prefix = agents / k_agent_prefix,
          .architecture = machine_architecture(),
          .architectures = install_agents(agents)};
}

}  // namespace gpurun

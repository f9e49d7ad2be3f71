#include "common/home.hpp"

#include "common/system.hpp"

namespace gpurun {
namespace {

Path xdg_folder(const char* name, const Path& default_below_home) {
  if (const auto folder = own_variable(name); folder && folder->starts_with('/')) {
    return Path(*folder) / "gpurun";
  }
  const auto home = own_variable("HOME");
  if (!home) {
    fail(Problem::invalid, "HOME is not set; set it, or GPURUN_HOME");
  }
  return *home / default_below_home / "gpurun";
}

}  // namespace

Home Home::locate() {
  if (const auto folder = own_variable("GPURUN_HOME")) {
    const Path home = std::filesystem::absolute(*folder).lexically_normal();
    return {home, home / "state"};
  }
  return {xdg_folder("XDG_CONFIG_HOME", ".config"), xdg_folder("XDG_STATE_HOME", ".local/state")};
}

Path installation() {
  return own_executable().parent_path().parent_path();
}

std::string_view own_version() {
  return GPURUN_VERSION;
}

}  // namespace gpurun

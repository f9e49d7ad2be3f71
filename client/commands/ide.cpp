// ide.
#include "client/ide/ssh_tools.hpp"
#include "client/ide/tunnel.hpp"
#include "client/invocation.hpp"
#include "client/settings.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

struct Ide {
  std::string_view name;
  /// One of these.
  void (*set_up)(const IdeProject&) = nullptr;
  void (*set_up_login)(const IdeProject&, const IdeLogin&) = nullptr;
};

constexpr std::array k_ides = {
    Ide{"nsight-eclipse", nullptr, set_up_nsight_eclipse},
    Ide{"vscode", set_up_vscode},
    Ide{"nsight-compute", nullptr, set_up_nsight_compute},
    Ide{"geany", set_up_geany},
    Ide{"visual-studio", set_up_visual_studio},
    Ide{"cmake", set_up_cmake},
    Ide{"ssh", nullptr, set_up_ssh},
};

}  // namespace

Task<int> ide_command(const Invocation& invocation) {
  const auto* const ide = std::ranges::find(k_ides, invocation.subject, &Ide::name);
  if (ide == k_ides.end()) {
    Strings names;
    std::ranges::transform(k_ides, std::back_inserter(names),
                           [](const Ide& known) { return std::string(known.name); });
    fail(Problem::invalid, "'{}' is not known; use one of: {}", invocation.subject,
         join(names, ", "));
  }
  if (invocation.job.site) {
    validate_site_name(*invocation.job.site);
  }
  const Path here = current_folder();
  IdeProject project{
      (here / invocation.ide_program.value_or("a.out")).lexically_normal().lexically_relative(here),
      invocation.job.site};
  project.debugger = co_await find_debugger(std::nullopt);
  if (ide->set_up != nullptr) {
    ide->set_up(project);
    co_return 0;
  }
  GatewayClient gateway;
  JobSpec defaults = invocation.job;
  apply_defaults(defaults, load_settings(gateway.home(), here));
  IdeLogin login;
  login.account = co_await account_at(gateway, defaults.site);
  login.identity = co_await SshIdentity::provide(gateway.home());
  ide->set_up_login(project, login);
  co_return 0;
}

}  // namespace gpurun

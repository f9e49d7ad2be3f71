// site add, ls, show, login and rm.
#include "client/console.hpp"
#include "client/invocation.hpp"
#include "client/node_report.hpp"
#include "client/probe.hpp"
#include "client/prompter.hpp"
#include "client/settings.hpp"
#include "client/table.hpp"
#include "common/files.hpp"
#include "common/system.hpp"
#include "common/toml.hpp"

namespace gpurun {
namespace {

std::string scheduler_of(const SiteInfo& site) {
  return std::string(name_of(site.settings.scheduler.value_or(SchedulerKind::local)));
}

std::string link_of(const SiteInfo& site) {
  return replace_all(std::string(name_of(site.link)), "_", " ");
}

Task<> purge_files(GatewayClient& gateway, std::string site, bool force) {
  Prompter prompter;
  co_await prompter.start(gateway);
  const std::string target = formatted("{}/files?force={}", site_path(site), force);
  const std::string reply = co_await gateway.request("DELETE", target, "");
  const auto purged = from_json<Purged>(reply);
  for (const auto& loss : purged.lost) {
    console().complain("never fetched: " + loss);
  }
  console().say(formatted("removed {} from {}", purged.folder, site));
}

}  // namespace

Task<int> site_add_command(const Invocation& invocation) {
  const NewSite request{invocation.subject, invocation.site};
  validate_site_name(request.name);
  validate(request.settings);
  if (request.settings.ssh_config && !file_exists(*request.settings.ssh_config)) {
    fail(Problem::invalid, "--ssh-config: {}: no such file; check the path",
         *request.settings.ssh_config);
  }
  GatewayClient gateway;
  Prompter prompter;
  co_await prompter.start(gateway);
  console().set_status("logging in to " + request.settings.ssh.value_or("this machine"));
  const auto site = co_await gateway.post<SiteInfo>("/v1/sites", request);
  console().say(
      formatted("added site {} ({}{}){}; its settings are in {}", site.name, scheduler_of(site),
                site.settings.partition ? ", partition " + *site.settings.partition : "",
                site.is_default ? " as the default" : "", site.settings_file.value_or("")));
  for (const auto& note : site.notes) {
    console().say(note);
  }
  console().report(invocation.json, site, "");
  co_return 0;
}

Task<int> site_ls_command(const Invocation& invocation) {
  GatewayClient gateway;
  const auto list = co_await gateway.get<SiteList>("/v1/sites");
  std::vector<Strings> rows = {{"NAME", "SCHEDULER", "LOGIN", "LINK", ""}};
  for (const SiteInfo& site : list.sites) {
    rows.push_back({site.name, scheduler_of(site), site.settings.ssh.value_or("this machine"),
                    link_of(site), site.is_default ? "default" : ""});
  }
  console().report(invocation.json, list.sites, format_table(rows));
  co_return 0;
}

Task<int> site_show_command(const Invocation& invocation) {
  GatewayClient gateway;
  const std::string name = co_await site_or_default(gateway, invocation.job.site);
  const auto site = co_await gateway.get<SiteInfo>(site_path(name));
  console().report(invocation.json, site,
                   formatted("# {}: {}{}\n# {}\n{}\n{}", site.name, link_of(site),
                             site.link_problem ? ": " + *site.link_problem : "",
                             site.settings_file.value_or("set by the gateway's administrator"),
                             to_toml(site.settings), format_kinds(site.kinds)));
  co_return 0;
}

Task<int> site_login_command(const Invocation& invocation) {
  GatewayClient gateway;
  Prompter prompter;
  co_await prompter.start(gateway);
  const std::string name = co_await site_or_default(gateway, invocation.job.site);
  const std::string reply = co_await gateway.request("POST", site_path(name) + "/login", "");
  const auto site = from_json<SiteInfo>(reply);
  console().say("logged in to " + site.name);
  console().report(invocation.json, site, "");
  co_return 0;
}

Task<int> site_probe_command(const Invocation& invocation) {
  GatewayClient gateway;
  JobSpec request = invocation.job;
  apply_defaults(request, load_settings(gateway.home(), current_folder()));
  const NodeList nodes = co_await probe_nodes(gateway, request);
  console().report(invocation.json, nodes, format_kinds(nodes.kinds));
  co_return 0;
}

Task<int> site_rm_command(const Invocation& invocation) {
  GatewayClient gateway;
  if (invocation.purge) {
    co_await purge_files(gateway, invocation.subject, invocation.force);
  }
  if (!invocation.purge || !gateway.is_remote()) {
    co_await gateway.request("DELETE", site_path(invocation.subject), "");
  }
  const Environment removed = {{"name", invocation.subject}};
  console().report(invocation.json, removed, "");
  co_return 0;
}

}  // namespace gpurun

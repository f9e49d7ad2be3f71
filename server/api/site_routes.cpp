// Sites.
#include "server/api/call.hpp"
#include "server/group/group.hpp"
#include "server/jobs/purge.hpp"

namespace gpurun {
namespace {

Task<> list_sites(Call& call) {
  return call.reply(SiteList{call.gateway().sites.list()});
}

Task<> add_site(Call& call) {
  call.require_owner("sites are added by the gateway's administrator; see 'gpurun site ls'");
  const auto request = co_await call.body<NewSite>();
  const Strings notes = co_await call.gateway().sites.add(request);
  SiteInfo site = call.gateway().sites.info(request.name);
  site.notes = notes;
  co_await call.reply(site, Status::created);
}

Task<> get_site(Call& call) {
  return call.reply(call.gateway().sites.info(call.subject()));
}

Task<> remove_site(Call& call) {
  call.require_owner(
      "sites are removed by the gateway's administrator; --purge removes your files there");
  Gateway& gateway = call.gateway();
  const auto members =
      gateway.group != nullptr ? gateway.group->gateways() : std::vector<Gateway*>();
  gateway.require_idle(call.subject());
  for (Gateway* member : members) {
    if (member->is_busy(call.subject())) {
      fail(Problem::conflict, "{} has active jobs or holds at site {}; wait until they have ended",
           member->member->name, call.subject());
    }
  }
  gateway.sites.remove(call.subject());
  for (Gateway* member : members) {
    member->sites.forget(call.subject());
  }
  return call.reply_nothing();
}

Task<> purge_files(Call& call) {
  const Purged purged =
      co_await purge_site(call.gateway(), call.subject(), call.flag("force", false));
  co_await call.reply(purged);
}

Task<> log_in(Call& call) {
  const auto site = call.gateway().sites.get(call.subject());
  co_await site->connect();
  co_await get_site(call);
}

Task<> survey(Call& call) {
  co_await call.gateway().sites.survey(call.gateway().sites.get(call.subject()));
  co_await get_site(call);
}

Task<> list_nodes(Call& call) {
  const auto site = call.gateway().sites.get_or_default(call.query("site"));
  const Resources wanted = with_defaults(
      {.gpu_type = call.query("gpu_type"), .partition = call.query("partition")}, site->settings());
  validate(wanted);
  const auto kinds = call.gateway().nodes.kinds(site->name(), site->settings());
  return call.reply(
      NodeList{site->name(), allowed_kinds(kinds, {wanted.partition, wanted.gpu_type})});
}

constexpr std::array k_site_routes = {
    Route{"GET", "/v1/sites", list_sites},       Route{"POST", "/v1/sites", add_site},
    Route{"GET", "/v1/sites/{}", get_site},      Route{"DELETE", "/v1/sites/{}", remove_site},
    Route{"POST", "/v1/sites/{}/login", log_in}, Route{"POST", "/v1/sites/{}/survey", survey},
    Route{"GET", "/v1/nodes", list_nodes},       Route{"DELETE", "/v1/sites/{}/files", purge_files},
};

}  // namespace

std::span<const Route> site_routes() {
  return k_site_routes;
}

}  // namespace gpurun

// Sites.
#include "server/api/call.hpp"

namespace gpurun {
namespace {

Task<> list_sites(Call& call) {
  return call.reply(SiteList{call.gateway().sites.list()});
}

Task<> add_site(Call& call) {
  const auto request = co_await call.body<NewSite>();
  co_await call.gateway().sites.add(request);
  const SiteInfo site = call.gateway().sites.info(request.name);
  co_await call.reply(site, Status::created);
}

Task<> get_site(Call& call) {
  return call.reply(call.gateway().sites.info(call.subject()));
}

Task<> remove_site(Call& call) {
  if (const size_t active = call.gateway().jobs.count_active(call.subject())) {
    fail(Problem::conflict,
         "site {} has {} active job{}; wait for them, or cancel them (see 'gpurun ls')",
         call.subject(), active, active == 1 ? "" : "s");
  }
  call.gateway().sites.remove(call.subject());
  return call.reply_nothing();
}

Task<> log_in(Call& call) {
  const auto site = call.gateway().sites.get(call.subject());
  co_await site->connect();
  co_await get_site(call);
}

constexpr std::array k_routes = {
    Route{"GET", "/v1/sites", list_sites},       Route{"POST", "/v1/sites", add_site},
    Route{"GET", "/v1/sites/{}", get_site},      Route{"DELETE", "/v1/sites/{}", remove_site},
    Route{"POST", "/v1/sites/{}/login", log_in},
};

}  // namespace

std::span<const Route> site_routes() {
  return k_routes;
}

}  // namespace gpurun

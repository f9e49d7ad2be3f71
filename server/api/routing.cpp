#include "server/api/routing.hpp"

#include "server/api/blob_routes.hpp"
#include "server/api/browser.hpp"

namespace gpurun {
namespace {

const Route* match_among(std::initializer_list<std::span<const Route>> tables, Call& call) {
  for (const auto routes : tables) {
    for (const Route& route : routes) {
      if (route.method == call.head().method && call.matches(route.pattern)) {
        return &route;
      }
    }
  }
  return nullptr;
}

}  // namespace

const Route& route_for(Call& call) {
  if (const Route* route = match_among(
          {job_routes(), result_routes(), site_routes(), blob_routes(), gateway_routes(),
           user_routes(), profile_routes(), tunnel_routes(), change_routes()},
          call)) {
    return *route;
  }
  if (const Route* route = match_among({drop_routes()}, call)) {
    call.require_owner("a group's gateway takes no file from a browser; use 'gpurun submit'");
    return *route;
  }
  fail(Problem::not_found, "the API has no {} {}; see openapi.yaml", call.head().method,
       call.path());
}

}  // namespace gpurun

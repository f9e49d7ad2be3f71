// The dashboard's pages, and the checks that keep other web sites away from the API.
#pragma once

#include <span>

#include "common/http.hpp"

namespace gpurun {

/// Why the request must be refused, if it names another host (DNS rebinding) or comes from another
/// site's page. The port is free, since `ssh -L` changes it; with no `host_names`, so is the name.
std::optional<std::string> foreign_request(const HttpHead& request, const Strings& host_names);

struct Page {
  std::map<std::string, std::string> headers;
  std::string_view body;
};

/// The file that the request asks for, if it is the dashboard's. These are the same for everyone.
std::optional<Page> dashboard_page(const HttpHead& request);

struct Route;
std::span<const Route> change_routes();
/// They run `gpurun submit` as the gateway's own user, so they are for that user alone.
std::span<const Route> drop_routes();

}  // namespace gpurun

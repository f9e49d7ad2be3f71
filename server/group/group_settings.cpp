#include "server/group/group_settings.hpp"

#include "common/files.hpp"
#include "common/network.hpp"
#include "common/system.hpp"
#include "common/toml.hpp"

namespace gpurun {
namespace {

void complete(GroupSettings& settings, const Path& folder) {
  if (settings.listen.empty()) {
    fail(Problem::invalid, R"(add a line such as listen = "0.0.0.0:8443")");
  }
  if (settings.certificate.has_value() != settings.key.has_value()) {
    fail(Problem::invalid, "certificate and key go together; give both");
  }
  Endpoint endpoint = Endpoint::parse(settings.listen);
  if (settings.certificate && settings.key) {
    settings.certificate = folder / *settings.certificate;
    settings.key = folder / *settings.key;
  } else if (!endpoint.is_loopback()) {
    fail(Problem::invalid,
         "{} can be reached from other machines, and tokens and jobs would travel in the clear; "
         "set certificate and key, or listen on 127.0.0.1",
         settings.listen);
  }
  if (endpoint.host == "0.0.0.0" || endpoint.host == "::") {
    endpoint.host = host_name();
  }
  settings.url = settings.url.empty() ? GatewayUrl{settings.key.has_value(), endpoint}.text()
                                      : GatewayUrl::parse(settings.url).text();
}

}  // namespace

std::optional<GroupSettings> load_group_settings(const Home& home) {
  if (!file_exists(home.group_file())) {
    return std::nullopt;
  }
  GroupSettings settings;
  load_toml(home.group_file(), settings);
  try {
    complete(settings, home.config);
  } catch (const Error& error) {
    fail(Problem::invalid, "{}: {}", home.group_file(), error.what());
  }
  return settings;
}

}  // namespace gpurun

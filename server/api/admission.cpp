#include "server/api/admission.hpp"

#include "common/network.hpp"
#include "server/api/browser.hpp"
#include "server/group/group.hpp"

namespace gpurun {
namespace {

/// Comparing hashes takes a time that says nothing about the token.
std::string hash_of_bearer(const HttpHead& request) {
  constexpr std::string_view k_scheme = "bearer ";
  const std::string header = request.header("Authorization");
  return lowercase(header).starts_with(k_scheme) ? hash_of_token(header.substr(k_scheme.size()))
                                                 : "";
}

}  // namespace

void Admission::refuse_foreign(const HttpHead& request, Entrance entrance) const {
  Strings hosts = {"127.0.0.1", "localhost", "[::1]"};
  if (entrance == Entrance::group) {
    const GroupSettings& settings = m_owner.group->settings();
    hosts.push_back(GatewayUrl::parse(settings.url).endpoint.host);
    if (settings.certificate) {
      hosts.clear();  // A browser has checked the name against the certificate.
    }
  }
  if (const auto why = foreign_request(request, hosts); why && entrance != Entrance::socket) {
    throw Error(Problem::forbidden, *why);
  }
}

Caller Admission::identify(const HttpHead& request, Entrance entrance) {
  if (entrance == Entrance::group) {
    return identify_member(request);
  }
  if (hash_of_bearer(request) != hash_of_token(m_owner.token) && m_passes.identify(request) != "") {
    fail(Problem::unauthorized,
         "this gateway serves its owner only; send 'Authorization: Bearer' with the token from "
         "the file that 'gpurun gateway status' names");
  }
  return {&m_owner};
}

Caller Admission::identify_member(const HttpHead& request) {
  Group& group = *m_owner.group;
  std::string hash = hash_of_bearer(request);
  auto holder = group.roster().holder_of(hash);
  if (!holder) {
    hash = m_passes.identify(request).value_or("");
    holder = group.roster().holder_of(hash);
  }
  if (!holder) {
    fail(Problem::unauthorized,
         "the token is wrong or has been revoked; ask the gateway's administrator for a new one, "
         "and run 'gpurun login {}'",
         group.settings().url);
  }
  return {&group.gateway_of(holder->user), hash, holder->token_id};
}

}  // namespace gpurun

// user add, set, ls, rm, token and revoke.
#include "client/commands/group.hpp"
#include "client/console.hpp"
#include "client/gateway_client.hpp"
#include "client/table.hpp"

namespace gpurun {
namespace {

UserSettings user_settings(const GroupOptions& options) {
  UserSettings settings{.quota = options.quota};
  for (const auto& account : options.accounts) {
    if (const size_t equals = account.find('='); equals != std::string::npos) {
      settings.accounts[account.substr(0, equals)] = account.substr(equals + 1);
    } else {
      settings.account = account;
    }
  }
  return settings;
}

std::string format_users(const std::vector<UserInfo>& users) {
  std::vector<Strings> rows = {{"NAME", "ACCOUNTS", "JOBS", "STORAGE", "TOKENS"}};
  for (const UserInfo& user : users) {
    Strings accounts;
    for (const auto& [site, account] : user.accounts) {
      accounts.push_back(formatted("{}={}", site, account));
    }
    Strings tokens;
    for (const TokenInfo& token : user.tokens) {
      tokens.push_back(token.label.empty() ? token.id
                                           : formatted("{} ({})", token.id, token.label));
    }
    rows.push_back(
        {user.name, join(accounts, " "), std::to_string(user.active_jobs),
         formatted("{} of {}", format_size(user.used.bytes), format_size(user.quota.bytes)),
         join(tokens, ", ")});
  }
  return format_table(rows);
}

}  // namespace

Task<int> user_add_command(const Invocation& invocation) {
  GatewayClient gateway;
  const NewUser user{user_settings(invocation.group), invocation.subject};
  co_await gateway.post<UserInfo>("/v1/users", user);
  co_return co_await user_token_command(invocation);
}

Task<int> user_set_command(const Invocation& invocation) {
  GatewayClient gateway;
  const std::string changes = to_json(user_settings(invocation.group));
  const std::string reply =
      co_await gateway.request("PUT", member_path("users", invocation.subject), changes);
  const auto user = from_json<UserInfo>(reply);
  console().report(invocation.json, user, format_users({user}));
  co_return 0;
}

Task<int> user_ls_command(const Invocation& invocation) {
  GatewayClient gateway;
  const auto list = co_await gateway.get<UserList>("/v1/users");
  console().report(invocation.json, list.users, format_users(list.users));
  co_return 0;
}

Task<int> user_rm_command(const Invocation& invocation) {
  GatewayClient gateway;
  const std::string target =
      formatted("{}?force={}", member_path("users", invocation.subject), invocation.force);
  co_await gateway.request("DELETE", target, "");
  const Environment removed = {{"name", invocation.subject}};
  console().report(invocation.json, removed, "");
  co_return 0;
}

Task<int> user_token_command(const Invocation& invocation) {
  GatewayClient gateway;
  const TokenRequest request{invocation.group.label.value_or("")};
  const auto issued = co_await gateway.post<IssuedToken>(
      member_path("users", invocation.subject) + "/tokens", request);
  console().say(formatted("token {}, shown only now; {} pastes it into 'gpurun login {}'",
                          issued.id, invocation.subject, issued.url));
  console().report(invocation.json, issued, issued.token + "\n");
  co_return 0;
}

Task<int> user_revoke_command(const Invocation& invocation) {
  if (!parse_integer(invocation.subject)) {
    fail(Problem::invalid, "name the token by its number; see 'gpurun user ls'");
  }
  GatewayClient gateway;
  co_await gateway.request("DELETE", member_path("tokens", invocation.subject), "");
  const Environment revoked = {{"id", invocation.subject}};
  console().report(invocation.json, revoked, "");
  co_return 0;
}

}  // namespace gpurun

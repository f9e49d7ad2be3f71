// A group's users and tokens.
#include "server/api/call.hpp"
#include "server/group/group.hpp"

namespace gpurun {
namespace {

Group& administered_group(const Call& call) {
  call.require_owner("users and tokens are managed on the gateway's machine");
  if (call.gateway().group == nullptr) {
    fail(Problem::conflict,
         "this gateway serves you alone; to serve a group, write {} (see docs/group.md) and run "
         "'gpurun gateway stop'",
         call.gateway().home.group_file());
  }
  return *call.gateway().group;
}

Task<> get_me(Call& call) {
  const Gateway& gateway = call.gateway();
  if (!gateway.member) {
    fail(Problem::not_found, "you own this gateway, and are none of its users");
  }
  return call.reply(gateway.group->describe(gateway.member->name));
}

Task<> list_users(Call& call) {
  Group& group = administered_group(call);
  UserList list;
  for (const RosterEntry& user : group.roster().users()) {
    list.users.push_back(group.describe(user.name));
  }
  return call.reply(list);
}

Task<> add_user(Call& call) {
  Group& group = administered_group(call);
  const auto user = co_await call.body<NewUser>();
  group.roster().add(user);
  const UserInfo added = group.describe(user.name);
  co_await call.reply(added, Status::created);
}

Task<> change_user(Call& call) {
  Group& group = administered_group(call);
  const auto changes = co_await call.body<UserSettings>();
  Gateway& gateway = group.gateway_of(call.subject());
  if ((changes.account || !changes.accounts.empty()) && gateway.is_busy()) {
    fail(Problem::conflict,
         "{} has active jobs or holds under the present account; change it once they have ended",
         call.subject());
  }
  group.change(call.subject(), changes);
  const UserInfo changed = group.describe(call.subject());
  co_await call.reply(changed);
}

Task<> remove_user(Call& call) {
  Group& group = administered_group(call);
  if (!call.flag("force", false) && group.gateway_of(call.subject()).is_busy()) {
    fail(Problem::conflict,
         "{} has active jobs or holds; wait for them, or give --force, which leaves them to run "
         "out on the cluster",
         call.subject());
  }
  co_await group.remove(call.subject());
  co_await call.reply_nothing();
}

Task<> issue_token(Call& call) {
  Group& group = administered_group(call);
  const auto request = co_await call.body<TokenRequest>();
  IssuedToken issued = group.roster().issue(call.subject(), request.label);
  issued.url = group.settings().url;
  co_await call.reply(issued, Status::created);
}

Task<> revoke_token(Call& call) {
  administered_group(call).revoke(call.subject());
  return call.reply_nothing();
}

constexpr std::array k_user_routes = {
    Route{"GET", "/v1/me", get_me},
    Route{"GET", "/v1/users", list_users},
    Route{"POST", "/v1/users", add_user},
    Route{"PUT", "/v1/users/{}", change_user},
    Route{"DELETE", "/v1/users/{}", remove_user},
    Route{"POST", "/v1/users/{}/tokens", issue_token},
    Route{"DELETE", "/v1/tokens/{}", revoke_token},
};

}  // namespace

std::span<const Route> user_routes() {
  return k_user_routes;
}

}  // namespace gpurun

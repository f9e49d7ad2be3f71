// The commands for a group's gateway: its users', and its administrator's.
#pragma once

#include "client/invocation.hpp"

namespace gpurun {

Task<int> login_command(const Invocation& invocation);
Task<int> logout_command(const Invocation& invocation);

Task<int> user_add_command(const Invocation& invocation);
Task<int> user_set_command(const Invocation& invocation);
Task<int> user_ls_command(const Invocation& invocation);
Task<int> user_rm_command(const Invocation& invocation);
Task<int> user_token_command(const Invocation& invocation);
Task<int> user_revoke_command(const Invocation& invocation);

}  // namespace gpurun

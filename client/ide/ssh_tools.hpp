// Settings for the tools that log in to a hold.
#pragma once

#include "client/ide/editors.hpp"
#include "client/ide/ssh_identity.hpp"

namespace gpurun {

struct IdeLogin {
  SshIdentity identity;
  SiteAccount account;
};

/// `Host gpurun-SITE`, in a file that ~/.ssh/config includes.
void set_up_ssh(const IdeProject& project, const IdeLogin& login);
void set_up_nsight_compute(const IdeProject& project, const IdeLogin& login);
void set_up_nsight_eclipse(const IdeProject& project, const IdeLogin& login);

}  // namespace gpurun

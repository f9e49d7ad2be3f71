// Where the user's settings and the gateway's state are.
#pragma once

#include "schema/text.hpp"

namespace gpurun {

/// A gateway's exit status when another has the same home.
constexpr int k_exit_gateway_running = 3;

struct Home {
  Path config;
  Path state;

  /// Below GPURUN_HOME if that is set, else in the XDG folders.
  static Home locate();

  Path settings_file() const { return config / "config.toml"; }
  Path gateway_file() const { return config / "gateway.toml"; }
  Path group_file() const { return config / "group.toml"; }
  Path login_file() const { return config / "login.toml"; }
  Path login_ca_file() const { return config / "login-ca.pem"; }
  Path sites() const { return config / "sites"; }
  /// Beside the state, not in XDG_RUNTIME_DIR: that differs between a desktop, ssh and cron.
  Path socket() const { return state / "gateway.sock"; }
  Path log_file() const { return state / "gateway.log"; }
  Path token_file() const { return state / "token"; }
};

/// The tree that this program is installed in: the parent of its bin/.
Path installation();

std::string_view own_version();
/// The header in which a client sends that.
constexpr std::string_view k_version_header = "Gpurun-Version";

}  // namespace gpurun

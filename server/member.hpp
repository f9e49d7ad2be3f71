// A user of a group's gateway.
#pragma once

#include <functional>

#include "schema/group.hpp"

namespace gpurun {

struct Member {
  std::string name;
  UserSettings settings;
  /// Adds a line about this user to the audit log.
  std::function<void(const std::string& action)> audit;

  std::string account_at(const std::string& site) const {
    const auto named = settings.accounts.find(site);
    return named != settings.accounts.end() ? named->second : settings.account.value_or(name);
  }
};

}  // namespace gpurun

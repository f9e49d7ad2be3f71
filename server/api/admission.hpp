// Who is calling, and so which Gateway their request is for.
#pragma once

#include "server/api/browser_passes.hpp"
#include "server/gateway.hpp"

namespace gpurun {

enum class Entrance {
  socket,  ///< For the user who owns the gateway.
  port,    ///< On loopback, for whoever has the owner's token.
  group,   ///< For the group's users.
};

struct Caller {
  Gateway* gateway = nullptr;
  /// Of a group's user; both are empty for the owner.
  std::string token_hash;
  std::string token_id;
};

class Admission {
 public:
  explicit Admission(Gateway& owner) : m_owner(owner) {}

  Gateway& owner() const { return m_owner; }
  BrowserPasses& passes() { return m_passes; }

  /// Throws Problem::forbidden for a request that another web site has caused.
  void refuse_foreign(const HttpHead& request, Entrance entrance) const;
  /// By token or browser's pass. Throws Problem::unauthorized.
  Caller identify(const HttpHead& request, Entrance entrance);

 private:
  Caller identify_member(const HttpHead& request);

  Gateway& m_owner;
  BrowserPasses m_passes;
};

}  // namespace gpurun

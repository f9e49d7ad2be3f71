// Sole ownership of the gateway's state folder.
#pragma once

#include "common/fd.hpp"
#include "common/home.hpp"

namespace gpurun {

class StateFolder {
 public:
  /// Throws Problem::conflict if a gateway on this host has it, and another problem if the folder
  /// cannot hold a database safely.
  explicit StateFolder(Home home);

  /// The secret that opens the loopback port; made once.
  std::string token() const;
  /// At a clean stop, once the database is closed: another host may now take over.
  void release() const;

 private:
  Path owner_file() const { return m_home.state / "owner"; }

  Home m_home;
  Fd m_lock;
};

}  // namespace gpurun

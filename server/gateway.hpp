// The parts that serve one user, wired together.
#pragma once

#include "common/home.hpp"
#include "server/jobs/results.hpp"
#include "server/jobs/retention.hpp"
#include "server/link/questions.hpp"
#include "server/sites/sites.hpp"
#include "server/store/migrations.hpp"

namespace gpurun {

class Group;

struct Gateway {
  Home home;
  std::string token;
  std::string url;
  /// Set if the process serves one.
  Group* group = nullptr;
  /// Unset for the process's owner, who is the group's administrator.
  std::shared_ptr<const Member> member;

  Database database{home.state / "gpurun.db", schema_migrations()};
  JobStore store{database};
  BlobStore blobs{home};
  Questions questions;
  NodeCatalog nodes{database};
  Sites sites{home, questions, nodes, member};
  Jobs jobs{home.state / "jobs", store, blobs, sites, nodes};
  JobResults results{jobs, store, sites};
  Retention retention{jobs, store, home.gateway_file()};
  /// Those that it has admitted.
  size_t connections = 0;
  Event stop_wanted;

  /// With a job or a hold, at that site or at any.
  bool is_busy(const std::optional<std::string>& site = std::nullopt);
  /// Throws Problem::conflict if it is busy there.
  void require_idle(const std::string& site);
  /// Never returns: the caller's connection lasts as long as the process, which tells the other
  /// end when that is gone.
  Task<> stop();
};

}  // namespace gpurun

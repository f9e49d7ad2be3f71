// The gateway's parts, wired together.
#pragma once

#include "common/home.hpp"
#include "server/jobs/results.hpp"
#include "server/link/questions.hpp"
#include "server/sites/sites.hpp"
#include "server/store/migrations.hpp"

namespace gpurun {

struct Gateway {
  Home home;
  std::string token;
  std::string url;

  Database database{home.state / "gpurun.db", schema_migrations()};
  JobStore store{database};
  BlobStore blobs{home};
  Questions questions;
  NodeCatalog nodes{database};
  Sites sites{home, questions, nodes};
  Jobs jobs{home.state / "jobs", store, blobs, sites, nodes};
  JobResults results{jobs, store, sites};
  Event stop_wanted;
};

}  // namespace gpurun

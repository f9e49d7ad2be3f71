#include "server/store/migrations.hpp"

#include <array>

namespace gpurun {
namespace {

// Columns are what is searched for; the rest is JSON in the API's own form.
constexpr std::array k_migrations = {R"sql(
CREATE TABLE jobs (
  id          INTEGER PRIMARY KEY AUTOINCREMENT,
  request_key TEXT UNIQUE,
  site        TEXT NOT NULL,
  state       TEXT NOT NULL,
  status      TEXT NOT NULL,
  control     TEXT NOT NULL
);
CREATE INDEX jobs_by_state ON jobs (state, id);
CREATE INDEX jobs_by_site ON jobs (site, id);

-- Apart from jobs, whose rows are rewritten at each change of state.
CREATE TABLE job_specs (
  job        INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
  spec       TEXT NOT NULL,
  submission TEXT NOT NULL
);

CREATE TABLE job_events (
  job   INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
  event TEXT NOT NULL
);
CREATE INDEX job_events_by_job ON job_events (job);

CREATE TABLE job_blobs (
  job    INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
  sha256 TEXT NOT NULL,
  PRIMARY KEY (job, sha256)
) WITHOUT ROWID;
CREATE INDEX job_blobs_by_hash ON job_blobs (sha256);

-- A row lasts until the site is rid of the allocation, which may be after its job is removed.
CREATE TABLE allocations (
  name   TEXT PRIMARY KEY,
  record TEXT NOT NULL
);

CREATE TABLE assignments (
  job    INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
  record TEXT NOT NULL
);

CREATE TABLE job_results (
  job     INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
  results TEXT NOT NULL
);

CREATE TABLE last_versions (
  site TEXT NOT NULL,
  name TEXT NOT NULL,
  blob TEXT NOT NULL,
  PRIMARY KEY (site, name)
) WITHOUT ROWID;

CREATE TABLE site_nodes (
  site      TEXT PRIMARY KEY,
  knowledge TEXT NOT NULL
);
)sql"};

}  // namespace

std::span<const char* const> schema_migrations() {
  return k_migrations;
}

}  // namespace gpurun

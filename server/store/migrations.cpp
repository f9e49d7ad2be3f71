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
  control     TEXT NOT NULL,
  name        TEXT NOT NULL
);
CREATE INDEX jobs_by_state ON jobs (state, id);
CREATE INDEX jobs_by_site ON jobs (site, id);
CREATE INDEX jobs_by_site_and_state ON jobs (site, state, id);
-- Covering, so that a search reads no status.
CREATE INDEX jobs_for_search ON jobs (id, name, site, state);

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

-- Of ended jobs that printed too little to be worth files of their own.
CREATE TABLE job_outputs (
  job    INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
  output TEXT NOT NULL
);

-- Jobs share sets of blobs, named by a hash, so that the same libraries or files add one row a job.
CREATE TABLE blob_sets (
  name   TEXT NOT NULL,
  sha256 TEXT NOT NULL,
  PRIMARY KEY (name, sha256)
) WITHOUT ROWID;
CREATE INDEX blob_sets_by_hash ON blob_sets (sha256);

CREATE TABLE job_blob_sets (
  job      INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
  blob_set TEXT NOT NULL,
  PRIMARY KEY (job, blob_set)
) WITHOUT ROWID;
CREATE INDEX job_blob_sets_by_set ON job_blob_sets (blob_set);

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

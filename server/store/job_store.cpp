#include "server/store/job_store.hpp"

#include "common/sha256.hpp"
#include "schema/json.hpp"

namespace gpurun {
namespace {

/// A search looks at this many ids for a page, so that a page costs the same in a store of any
/// size.
constexpr int64_t k_search_span = 20'000;

/// No job has the number 0, so a malformed id finds none.
int64_t number_of(const std::string& id) {
  const int64_t number = parse_integer(id).value_or(0);
  return std::to_string(number) == id ? number : 0;
}

template <class T>
std::vector<T> decode_all(const std::vector<Strings>& rows) {
  std::vector<T> values;
  std::ranges::transform(rows, std::back_inserter(values),
                         [](const Strings& row) { return from_json<T>(row[0]); });
  return values;
}

std::string state_condition(const std::set<JobState>& states) {
  Strings names;
  for (const JobState state : states) {
    names.push_back(formatted("'{}'", name_of(state)));
  }
  return names.empty() ? "" : formatted("AND state IN ({})", join(names, ", "));
}

std::string like_pattern(std::string part) {
  for (const char* special : {"\\", "%", "_"}) {
    part = replace_all(std::move(part), special, formatted("\\{}", special));
  }
  return "%" + part + "%";
}

}  // namespace

void JobStore::together(const std::function<void()>& work, Durability durability) {
  Database::Transaction transaction(m_database, durability);
  work();
  transaction.commit();
}

void JobStore::insert(JobDetail& job, const std::optional<std::string>& request_key) {
  together([&] {
    m_database.execute("INSERT INTO jobs VALUES (NULL, ?, ?, '', '', '', ?)", request_key, job.site,
                       job.name);
    const int64_t number = m_database.last_row_id();
    job.id = std::to_string(number);
    write_status({.status = static_cast<const Job&>(job)});
    m_database.execute("INSERT INTO job_specs VALUES (?, ?, ?)", number, to_json(job.spec),
                       to_json(job.submission));
    add_blob_set(number, blobs_of(job.spec, Strings()));
    add_blob_set(number, blobs_of({.needs = job.spec.needs}));
    add_event(job.id, {job.created_at, job.state, job.reason});
  });
}

void JobStore::add_blob_set(int64_t job, const std::vector<Blob>& blobs) {
  if (blobs.empty()) {
    return;
  }
  const std::string name = hash_bytes(to_json(blobs)).sha256;
  m_database.execute("INSERT OR IGNORE INTO job_blob_sets VALUES (?, ?)", job, name);
  if (m_database.execute("SELECT 1 FROM blob_sets WHERE name = ? LIMIT 1", name).empty()) {
    for (const Blob& blob : blobs) {
      m_database.execute("INSERT INTO blob_sets VALUES (?, ?)", name, blob.sha256);
    }
  }
}

void JobStore::update(const StoredJob& job, const std::optional<JobEvent>& event) {
  const bool is_over = has_ended(job.status.state);
  const auto write = [&] {
    write_status(job);
    if (event) {
      add_event(job.status.id, *event);
    }
    if (is_over) {
      m_database.execute("DELETE FROM assignments WHERE job = ?", number_of(job.status.id));
    }
  };
  together(write, event && !is_over ? Durability::cached : Durability::synced);
}

void JobStore::set_submission(const std::string& id, const Submission& submission) {
  m_database.execute("UPDATE job_specs SET submission = ? WHERE job = ?", to_json(submission),
                     number_of(id));
}

void JobStore::write_status(const StoredJob& job) {
  m_database.execute("UPDATE jobs SET state = ?, status = ?, control = ? WHERE id = ?",
                     std::string(name_of(job.status.state)), to_json(job.status),
                     to_json(job.control), number_of(job.status.id));
  m_changed.notify();
}

void JobStore::add_event(const std::string& id, const JobEvent& event) {
  m_database.execute("INSERT INTO job_events VALUES (?, ?)", number_of(id), to_json(event));
}

Strings JobStore::remove(const std::string& id) {
  std::set<std::string> blobs;
  together([&] {
    const auto sets =
        m_database.execute("SELECT blob_set FROM job_blob_sets WHERE job = ?", number_of(id));
    m_database.execute("DELETE FROM jobs WHERE id = ?", number_of(id));
    for (const Strings& set : sets) {
      for (Strings& row :
           m_database.execute("DELETE FROM blob_sets WHERE name = ?1 AND NOT EXISTS "
                              "(SELECT 1 FROM job_blob_sets WHERE blob_set = ?1) RETURNING sha256",
                              set[0])) {
        blobs.insert(std::move(row[0]));
      }
    }
  });
  m_changed.notify();
  std::erase_if(blobs, [this](const std::string& sha256) {
    return !m_database.execute("SELECT 1 FROM blob_sets WHERE sha256 = ? LIMIT 1", sha256).empty();
  });
  return {blobs.begin(), blobs.end()};
}

std::optional<StoredJob> JobStore::find(const std::string& id) const {
  const auto rows =
      m_database.execute("SELECT status, control FROM jobs WHERE id = ?", number_of(id));
  if (rows.empty()) {
    return std::nullopt;
  }
  return StoredJob{from_json<Job>(rows[0][0]), from_json<JobControl>(rows[0][1])};
}

std::optional<std::string> JobStore::id_of_request(const std::string& request_key) const {
  const auto rows = m_database.execute("SELECT id FROM jobs WHERE request_key = ?", request_key);
  return rows.empty() ? std::nullopt : std::optional(rows[0][0]);
}

JobDetail JobStore::detail(const Job& status) const {
  const int64_t number = number_of(status.id);
  const Strings stored =
      m_database.execute("SELECT spec, submission FROM job_specs WHERE job = ?", number).at(0);
  JobDetail job{status, from_json<JobSpec>(stored[0]), from_json<Submission>(stored[1])};
  for (const auto& row :
       m_database.execute("SELECT event FROM job_events WHERE job = ? ORDER BY rowid", number)) {
    job.events.push_back(from_json<JobEvent>(row[0]));
  }
  return job;
}

JobPage JobStore::list(const JobFilter& filter) const {
  int64_t before = filter.before ? number_of(*filter.before) : std::numeric_limits<int64_t>::max();
  int64_t floor = 0;
  // A condition is left out, not made always true, so that SQLite picks the right index.
  const std::string conditions = formatted("id < ?1 {} {}", filter.site ? "AND site = ?2" : "",
                                           state_condition(filter.states));
  const int64_t count = int64_t{filter.limit} + 1;
  std::vector<Strings> rows;
  if (filter.search) {
    const int64_t newest = number_of(m_database.execute("SELECT max(id) FROM jobs").at(0).at(0));
    before = std::min(before, newest + 1);
    floor = std::max(before, k_search_span) - k_search_span;
    rows = m_database.execute(
        formatted("SELECT status FROM jobs WHERE id IN (SELECT id FROM jobs INDEXED BY "
                  "jobs_for_search WHERE {} AND id >= ?4 AND (name LIKE ?5 ESCAPE '\\' OR id = ?6) "
                  "ORDER BY id DESC LIMIT ?3) ORDER BY id DESC",
                  conditions),
        before, filter.site, count, floor, like_pattern(*filter.search), number_of(*filter.search));
  } else {
    rows = m_database.execute(
        formatted("SELECT status FROM jobs WHERE {} ORDER BY id DESC LIMIT ?3", conditions), before,
        filter.site, count);
  }
  const bool is_full = std::ssize(rows) == count;
  rows.resize(rows.size() - (is_full ? 1 : 0));
  JobPage page{decode_all<Job>(rows)};
  if (is_full) {
    page.next = page.jobs.back().id;
  } else if (floor > 1) {
    page.next = std::to_string(floor);
  }
  return page;
}

Strings JobStore::expired(int64_t keep, Timestamp cutoff, size_t most) const {
  // Ids grow with time, so nothing is read beyond the first job that is young.
  const auto rows = m_database.execute(
      "SELECT id FROM jobs WHERE id <= (SELECT id FROM jobs ORDER BY id DESC LIMIT 1 OFFSET ?1) "
      "AND id < coalesce((SELECT id FROM jobs WHERE json_extract(status, '$.created_at') >= "
      "json_extract(?2, '$') ORDER BY id LIMIT 1), 1e18) "
      "AND json_extract(status, '$.ended_at') < json_extract(?2, '$') "
      "AND json_extract(status, '$.folder') IS NULL ORDER BY id LIMIT ?3",
      keep, to_json(cutoff), static_cast<int64_t>(most));
  Strings ids;
  std::ranges::transform(rows, std::back_inserter(ids), [](const Strings& row) { return row[0]; });
  return ids;
}

void JobStore::save(const AllocationRecord& allocation) {
  m_database.execute("INSERT OR REPLACE INTO allocations VALUES (?, ?)", allocation.name,
                     to_json(allocation));
  m_changed.notify();
}

void JobStore::remove_allocation(const std::string& name) {
  m_database.execute("DELETE FROM allocations WHERE name = ?", name);
  m_changed.notify();
}

std::vector<AllocationRecord> JobStore::allocations() const {
  return decode_all<AllocationRecord>(m_database.execute("SELECT record FROM allocations"));
}

void JobStore::save(const AssignmentRecord& assignment) {
  m_database.execute("INSERT OR REPLACE INTO assignments VALUES (?, ?)",
                     number_of(assignment.job_id), to_json(assignment));
}

std::vector<AssignmentRecord> JobStore::assignments() const {
  return decode_all<AssignmentRecord>(
      m_database.execute("SELECT record FROM assignments ORDER BY job"));
}

void JobStore::save_output(const std::string& id, const ShortOutput& output) {
  m_database.execute("INSERT OR REPLACE INTO job_outputs VALUES (?, ?)", number_of(id),
                     to_json(output));
}

std::optional<ShortOutput> JobStore::output(const std::string& id) const {
  const auto rows =
      m_database.execute("SELECT output FROM job_outputs WHERE job = ?", number_of(id));
  return rows.empty() ? std::nullopt : std::optional(from_json<ShortOutput>(rows[0][0]));
}

void JobStore::save_results(const std::string& id, const StoredResults& results) {
  m_database.execute("INSERT OR REPLACE INTO job_results VALUES (?, ?)", number_of(id),
                     to_json(results));
}

StoredResults JobStore::results(const std::string& id) const {
  const auto rows =
      m_database.execute("SELECT results FROM job_results WHERE job = ?", number_of(id));
  return rows.empty() ? StoredResults() : from_json<StoredResults>(rows[0][0]);
}

std::optional<Blob> JobStore::last_version(const std::string& site, const std::string& name) const {
  const auto rows =
      m_database.execute("SELECT blob FROM last_versions WHERE site = ? AND name = ?", site, name);
  return rows.empty() ? std::nullopt : std::optional(from_json<Blob>(rows[0][0]));
}

void JobStore::set_last_version(const std::string& site, const std::string& name,
                                const Blob& blob) {
  m_database.execute("INSERT OR REPLACE INTO last_versions VALUES (?, ?, ?)", site, name,
                     to_json(blob));
}

}  // namespace gpurun

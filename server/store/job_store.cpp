#include "server/store/job_store.hpp"

#include "schema/json.hpp"

namespace gpurun {
namespace {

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

}  // namespace

void JobStore::together(const std::function<void()>& work) {
  Database::Transaction transaction(m_database);
  work();
  transaction.commit();
}

void JobStore::insert(JobDetail& job, const std::optional<std::string>& request_key) {
  together([&] {
    m_database.execute("INSERT INTO jobs VALUES (NULL, ?, ?, '', '', '')", request_key, job.site);
    const int64_t number = m_database.last_row_id();
    job.id = std::to_string(number);
    write_status({.status = static_cast<const Job&>(job)});
    m_database.execute("INSERT INTO job_specs VALUES (?, ?, ?)", number, to_json(job.spec),
                       to_json(job.submission));
    for (const auto& blob : blobs_of(job.spec)) {
      m_database.execute("INSERT INTO job_blobs VALUES (?, ?)", number, blob.sha256);
    }
    add_event(job.id, {job.created_at, job.state, job.reason});
  });
}

void JobStore::update(const StoredJob& job, const std::optional<JobEvent>& event) {
  together([&] {
    write_status(job);
    if (event) {
      add_event(job.status.id, *event);
    }
    if (has_ended(job.status.state)) {
      m_database.execute("DELETE FROM assignments WHERE job = ?", number_of(job.status.id));
    }
  });
}

void JobStore::set_submission(const std::string& id, const Submission& submission) {
  m_database.execute("UPDATE job_specs SET submission = ? WHERE job = ?", to_json(submission),
                     number_of(id));
}

void JobStore::write_status(const StoredJob& job) {
  m_database.execute("UPDATE jobs SET state = ?, status = ?, control = ? WHERE id = ?",
                     std::string(name_of(job.status.state)), to_json(job.status),
                     to_json(job.control), number_of(job.status.id));
}

void JobStore::add_event(const std::string& id, const JobEvent& event) {
  m_database.execute("INSERT INTO job_events VALUES (?, ?)", number_of(id), to_json(event));
}

Strings JobStore::remove(const std::string& id) {
  Strings blobs;
  for (auto& row :
       m_database.execute("SELECT sha256 FROM job_blobs WHERE job = ?", number_of(id))) {
    blobs.push_back(std::move(row[0]));
  }
  m_database.execute("DELETE FROM jobs WHERE id = ?", number_of(id));
  std::erase_if(blobs, [this](const std::string& sha256) {
    return !m_database.execute("SELECT 1 FROM job_blobs WHERE sha256 = ? LIMIT 1", sha256).empty();
  });
  return blobs;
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
  // A condition is left out, not made always true, so that SQLite picks the right index.
  const std::string query =
      formatted("SELECT status FROM jobs WHERE id < ?1 {} {} ORDER BY id DESC LIMIT ?4",
                filter.site ? "AND site = ?2" : "", filter.state ? "AND state = ?3" : "");
  const int64_t before =
      filter.before ? number_of(*filter.before) : std::numeric_limits<int64_t>::max();
  JobPage page;
  for (const auto& row : m_database.execute(query, before, filter.site,
                                            std::string(name_of(filter.state.value_or(JobState{}))),
                                            int64_t{filter.limit} + 1)) {
    if (std::ssize(page.jobs) == filter.limit) {
      page.next = page.jobs.back().id;
    } else {
      page.jobs.push_back(from_json<Job>(row[0]));
    }
  }
  return page;
}

void JobStore::save(const AllocationRecord& allocation) {
  m_database.execute("INSERT OR REPLACE INTO allocations VALUES (?, ?)", allocation.name,
                     to_json(allocation));
}

void JobStore::remove_allocation(const std::string& name) {
  m_database.execute("DELETE FROM allocations WHERE name = ?", name);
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

#include "server/store/database.hpp"

#include <SQLiteCpp/Database.h>
#include <SQLiteCpp/Statement.h>

#include "schema/error.hpp"

namespace gpurun {
namespace {

constexpr int k_busy_timeout_ms = 2000;

}  // namespace

struct Database::Connection {
  SQLite::Database sqlite;
  std::map<std::string, SQLite::Statement> prepared;

  explicit Connection(const Path& file)
      : sqlite(file.native(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE, k_busy_timeout_ms) {}
};

Database::Database(const Path& file, std::span<const char* const> migrations) {
  try {
    m_connection = std::make_unique<Connection>(file);
    // FULL, since the intent to submit has to outlast a power cut.
    m_connection->sqlite.exec(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON");
    migrate(migrations);
  } catch (const SQLite::Exception& error) {
    fail(Problem::system, "cannot open {}: {}; check the disk, or move the file away to start anew",
         file, error.what());
  }
}

Database::~Database() = default;

void Database::close() {
  m_connection.reset();
}

void Database::migrate(std::span<const char* const> migrations) {
  SQLite::Database& sqlite = m_connection->sqlite;
  const int found = sqlite.execAndGet("PRAGMA user_version").getInt();
  if (found > std::ssize(migrations)) {
    fail(Problem::invalid, "{} has format {}, and this gpurun knows {} at most; upgrade gpurun",
         sqlite.getFilename(), found, migrations.size());
  }
  for (size_t version = found; version < migrations.size(); ++version) {
    Transaction transaction(*this);
    sqlite.exec(migrations[version]);
    sqlite.exec(formatted("PRAGMA user_version = {}", version + 1));
    transaction.commit();
  }
}

std::vector<Strings> Database::run(const std::string& sql, const std::vector<Value>& values,
                                   Durability durability) {
  try {
    if (m_open_transactions == 0 && durability != m_durability) {
      m_connection->sqlite.exec(durability == Durability::synced ? "PRAGMA synchronous = FULL"
                                                                 : "PRAGMA synchronous = NORMAL");
      m_durability = durability;
    }
    auto& statement =
        m_connection->prepared.try_emplace(sql, m_connection->sqlite, sql).first->second;
    statement.tryReset();
    int index = 0;
    for (const Value& value : values) {
      ++index;
      if (const auto* number = std::get_if<int64_t>(&value)) {
        statement.bind(index, *number);
      } else if (const auto& text = std::get<1>(value)) {
        statement.bind(index, *text);
      } else {
        statement.bind(index);
      }
    }
    std::vector<Strings> rows;
    while (statement.executeStep()) {
      Strings& row = rows.emplace_back();
      for (int column = 0; column < statement.getColumnCount(); ++column) {
        row.push_back(statement.getColumn(column).getString());
      }
    }
    return rows;
  } catch (const SQLite::Exception& error) {
    fail(Problem::system, "{}: {}", m_connection->sqlite.getFilename(), error.what());
  }
}

int64_t Database::last_row_id() const {
  return m_connection->sqlite.getLastInsertRowid();
}

Database::Transaction::Transaction(Database& database, Durability durability)
    : m_database(database) {
  m_database.run("SAVEPOINT work", {}, durability);
  ++m_database.m_open_transactions;
}

Database::Transaction::~Transaction() {
  if (!m_committed) {
    m_database.m_connection->sqlite.tryExec("ROLLBACK TO work; RELEASE work");
  }
  --m_database.m_open_transactions;
}

void Database::Transaction::commit() {
  m_database.execute("RELEASE work");
  m_committed = true;
}

}  // namespace gpurun

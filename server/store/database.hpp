// The SQLite file. The only place that includes SQLiteCpp.
#pragma once

#include <memory>
#include <span>
#include <variant>

#include "common/files.hpp"

namespace gpurun {

class Database {
 public:
  /// Opens or makes the database, and brings it to the newest version, one transaction a step.
  /// Refuses a database from a newer gpurun.
  Database(const Path& file, std::span<const char* const> migrations);
  ~Database();
  void close();

  /// Runs a statement with its parameters bound, and returns its rows as text.
  template <class... Values>
  std::vector<Strings> execute(const std::string& sql, const Values&... values) {
    return run(sql, {Value(values)...});
  }
  int64_t last_row_id() const;

  /// Rolls back unless it was committed. One within another counts only with that.
  /// A power cut may undo a cached one, until the next synced one is committed.
  class Transaction {
   public:
    explicit Transaction(Database& database, Durability durability = Durability::synced);
    Transaction(const Transaction&) = delete;
    Transaction& operator=(const Transaction&) = delete;
    ~Transaction();
    void commit();

   private:
    Database& m_database;
    bool m_committed = false;
  };

 private:
  using Value = std::variant<int64_t, std::optional<std::string>>;
  std::vector<Strings> run(const std::string& sql, const std::vector<Value>& values,
                           Durability durability = Durability::synced);
  void migrate(std::span<const char* const> migrations);

  struct Connection;
  std::unique_ptr<Connection> m_connection;
  int m_open_transactions = 0;
  Durability m_durability = Durability::synced;
};

}  // namespace gpurun

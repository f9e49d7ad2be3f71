// The group's users and their tokens, in a database of their own. Of a token only the SHA-256 is
// kept: it has 256 random bits, so a slow hash would add nothing.
#pragma once

#include "schema/group.hpp"
#include "server/store/database.hpp"

namespace gpurun {

struct RosterEntry {
  /// Never given twice, so a new user with an old name inherits nothing.
  std::string id;
  std::string name;
  UserSettings settings;
};

struct TokenHolder {
  std::string token_id;
  std::string user;
};

class Roster {
 public:
  explicit Roster(const Path& file);
  void close() { m_database.close(); }

  std::vector<RosterEntry> users();
  /// Throws Problem::not_found.
  RosterEntry user(const std::string& name);
  void add(const NewUser& user);
  /// Lays what is set in `changes` over the user's settings.
  void change(const std::string& name, const UserSettings& changes);
  /// With the user's tokens.
  void remove(const std::string& name);

  std::vector<TokenInfo> tokens(const std::string& name);
  IssuedToken issue(const std::string& name, const std::string& label);
  void revoke(const std::string& token_id);
  std::optional<TokenHolder> holder_of(const std::string& token_hash);

 private:
  Database m_database;
};

std::string hash_of_token(std::string_view token);

}  // namespace gpurun

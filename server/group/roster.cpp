#include "server/group/roster.hpp"

#include "common/sha256.hpp"
#include "common/system.hpp"
#include "schema/json.hpp"
#include "schema/site.hpp"

namespace gpurun {
namespace {

constexpr size_t k_token_secret_bytes = 32;
constexpr size_t k_max_name_length = 64;

constexpr std::array k_roster_migrations = {R"sql(
CREATE TABLE users (
  id       INTEGER PRIMARY KEY AUTOINCREMENT,
  name     TEXT NOT NULL UNIQUE,
  settings TEXT NOT NULL
);

CREATE TABLE tokens (
  id         INTEGER PRIMARY KEY AUTOINCREMENT,
  user       INTEGER NOT NULL REFERENCES users ON DELETE CASCADE,
  sha256     TEXT NOT NULL UNIQUE,
  label      TEXT NOT NULL,
  created_at TEXT NOT NULL
);
)sql"};

/// It becomes part of an SSH destination, or of a folder's name.
void validate_login_name(const std::string& name, std::string_view what) {
  if (!is_word(name, "_-.") || !is_word(name.substr(0, 1), "_") ||
      name.size() > k_max_name_length) {
    fail(Problem::invalid,
         "'{}' is not a valid {} name; use up to {} letters, digits and _-. and start with "
         "neither - nor .",
         name, what, k_max_name_length);
  }
}

void validate_user(const UserSettings& settings) {
  if (settings.account) {
    validate_login_name(*settings.account, "account");
  }
  for (const auto& [site, account] : settings.accounts) {
    validate_site_name(site);
    validate_login_name(account, "account");
  }
}

RosterEntry entry_from(const Strings& row) {
  return {row[0], row[1], from_json<UserSettings>(row[2])};
}

}  // namespace

std::string hash_of_token(std::string_view token) {
  return hash_bytes(token).sha256;
}

Roster::Roster(const Path& file) : m_database(file, k_roster_migrations) {}

std::vector<RosterEntry> Roster::users() {
  std::vector<RosterEntry> entries;
  std::ranges::transform(m_database.execute("SELECT id, name, settings FROM users ORDER BY name"),
                         std::back_inserter(entries), entry_from);
  return entries;
}

RosterEntry Roster::user(const std::string& name) {
  const auto rows = m_database.execute("SELECT id, name, settings FROM users WHERE name = ?", name);
  if (rows.empty()) {
    fail(Problem::not_found, "there is no user {}; see 'gpurun user ls'", name);
  }
  return entry_from(rows[0]);
}

void Roster::add(const NewUser& user) {
  validate_login_name(user.name, "user");
  validate_user(user);
  if (!m_database.execute("SELECT 1 FROM users WHERE name = ?", user.name).empty()) {
    fail(Problem::conflict, "user {0} exists; for another token, run 'gpurun user token {0}'",
         user.name);
  }
  m_database.execute("INSERT INTO users (name, settings) VALUES (?, ?)", user.name,
                     to_json<UserSettings>(user));
}

void Roster::change(const std::string& name, const UserSettings& changes) {
  validate_user(changes);
  UserSettings settings = user(name).settings;
  settings.account = changes.account ? changes.account : settings.account;
  settings.quota = changes.quota ? changes.quota : settings.quota;
  lay_over(settings.accounts, changes.accounts);
  m_database.execute("UPDATE users SET settings = ? WHERE name = ?", to_json(settings), name);
}

void Roster::remove(const std::string& name) {
  m_database.execute("DELETE FROM users WHERE name = ?", name);
}

std::vector<TokenInfo> Roster::tokens(const std::string& name) {
  std::vector<TokenInfo> tokens;
  for (const Strings& row : m_database.execute(
           "SELECT id, label, created_at FROM tokens WHERE user = ? ORDER BY id", user(name).id)) {
    tokens.push_back({row[0], row[1], parse_timestamp(row[2])});
  }
  return tokens;
}

IssuedToken Roster::issue(const std::string& name, const std::string& label) {
  if (label.size() > k_max_name_length || printable(label) != label || contains(label, "\n")) {
    fail(Problem::invalid, "a token's label is one line of text, of up to {} bytes",
         k_max_name_length);
  }
  IssuedToken issued{{.label = label, .created_at = wall_clock()},
                     "gpurun_" + random_hex(k_token_secret_bytes)};
  m_database.execute("INSERT INTO tokens (user, sha256, label, created_at) VALUES (?, ?, ?, ?)",
                     user(name).id, hash_of_token(issued.token), label,
                     format_timestamp(issued.created_at));
  issued.id = std::to_string(m_database.last_row_id());
  return issued;
}

void Roster::revoke(const std::string& token_id) {
  if (m_database.execute("DELETE FROM tokens WHERE id = ? RETURNING id", token_id).empty()) {
    fail(Problem::not_found, "there is no token with that number; see 'gpurun user ls'");
  }
}

std::optional<TokenHolder> Roster::holder_of(const std::string& token_hash) {
  const auto rows = m_database.execute(
      "SELECT tokens.id, name FROM tokens JOIN users ON users.id = user WHERE sha256 = ?",
      token_hash);
  return rows.empty() ? std::nullopt : std::optional(TokenHolder{rows[0][0], rows[0][1]});
}

}  // namespace gpurun

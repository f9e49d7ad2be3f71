// The users of a group's gateway, and leaving a site. See openapi.yaml.
#pragma once

#include "schema/job.hpp"

namespace gpurun {

/// What the administrator decides about a user.
struct UserSettings {
  /// The cluster account at sites that `accounts` does not name; by default, the user's name.
  std::optional<std::string> account;
  /// By site.
  Environment accounts;
  std::optional<ByteSize> quota;
};
BOOST_DESCRIBE_STRUCT(UserSettings, (), (account, accounts, quota))

struct NewUser : UserSettings {
  std::string name;
};
BOOST_DESCRIBE_STRUCT(NewUser, (UserSettings), (name))

struct TokenRequest {
  std::string label;
};
BOOST_DESCRIBE_STRUCT(TokenRequest, (), (label))

struct TokenInfo {
  std::string id;
  std::string label;
  Timestamp created_at;
};
BOOST_DESCRIBE_STRUCT(TokenInfo, (), (id, label, created_at))

/// The one time that a token is shown.
struct IssuedToken : TokenInfo {
  std::string token;
  std::string url;
};
BOOST_DESCRIBE_STRUCT(IssuedToken, (TokenInfo), (token, url))

struct UserInfo {
  std::string name;
  /// For each site.
  Environment accounts;
  ByteSize quota;
  ByteSize used;
  uint64_t active_jobs = 0;
  std::vector<TokenInfo> tokens;
};
BOOST_DESCRIBE_STRUCT(UserInfo, (), (name, accounts, quota, used, active_jobs, tokens))

/// In a link's problem: the gateway has no way to log in until one of the user's clients helps.
constexpr std::string_view k_needs_client = "the gateway keeps no key or password";

struct UserList {
  std::vector<UserInfo> users;
};
BOOST_DESCRIBE_STRUCT(UserList, (), (users))

struct Purged {
  std::string folder;
  /// One line for each job whose files had not been fetched.
  Strings lost;
};
BOOST_DESCRIBE_STRUCT(Purged, (), (folder, lost))

}  // namespace gpurun

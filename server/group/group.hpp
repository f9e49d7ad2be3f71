// A group's users. Each has a whole Gateway to themselves, with a database, blobs, jobs and links
// of its own, so no route has a way to another user's things. They share only the sites' files.
#pragma once

#include "common/http.hpp"
#include "common/tls_tunnel.hpp"
#include "server/gateway.hpp"
#include "server/group/audit_log.hpp"
#include "server/group/group_settings.hpp"
#include "server/group/roster.hpp"

namespace gpurun {

class Group {
 public:
  /// `home` is the administrator's.
  Group(Home home, GroupSettings settings);

  /// Picks up every user's jobs.
  void recover();
  void close();

  const GroupSettings& settings() const { return m_settings; }
  Roster& roster() { return m_roster; }
  AuditLog& audit() { return m_audit; }
  /// Null without TLS. A renewed certificate counts at once.
  TlsContext tls();

  /// Throws Problem::not_found.
  Gateway& gateway_of(const std::string& user);
  std::vector<Gateway*> gateways() const;

  UserInfo describe(const std::string& user);
  void change(const std::string& user, const UserSettings& changes);
  /// With all that the gateway keeps for them.
  Task<> remove(std::string user);
  void revoke(const std::string& token_id);

  /// Until leave(), the connection is closed if that token is revoked.
  void enter(HttpConnection& connection, const std::string& token_hash);
  void leave(HttpConnection& connection) { m_present.erase(&connection); }

 private:
  struct Seat {
    std::shared_ptr<Member> member;
    std::shared_ptr<Gateway> gateway;
  };

  Path folder_of(const RosterEntry& user) const;
  void apply_quota(const Seat& seat) const;
  void expel_revoked();

  Home m_home;
  GroupSettings m_settings;
  Roster m_roster;
  AuditLog m_audit;
  TlsContext m_tls;
  std::filesystem::file_time_type m_tls_files_changed;
  /// By the user's name.
  std::map<std::string, Seat> m_seats;
  /// Of removed users: suspended coroutines may still refer to them.
  std::vector<Seat> m_vacated;
  std::map<HttpConnection*, std::string> m_present;
};

}  // namespace gpurun

#include "server/group/group.hpp"

#include "common/files.hpp"
#include "server/log.hpp"

namespace gpurun {

Group::Group(Home home, GroupSettings settings)
    : m_home(std::move(home)),
      m_settings(std::move(settings)),
      m_roster(m_home.state / "group.db"),
      m_audit(m_home.state / "audit.log") {
  tls();  // So that a bad certificate is reported at the start.
}

void Group::recover() {
  for (const RosterEntry& user : m_roster.users()) {
    try {
      gateway_of(user.name);
    } catch (const Error& error) {
      log::warning("user {}: {}", user.name, error.what());  // The others are still served.
    }
  }
}

void Group::close() {
  for (Gateway* gateway : gateways()) {
    gateway->database.close();
  }
  m_roster.close();
}

TlsContext Group::tls() {
  if (!m_settings.certificate || !m_settings.key) {
    return nullptr;
  }
  std::error_code missing;
  const auto changed = std::max(std::filesystem::last_write_time(*m_settings.certificate, missing),
                                std::filesystem::last_write_time(*m_settings.key, missing));
  if (std::exchange(m_tls_files_changed, changed) != changed || !m_tls) {
    try {
      m_tls = server_context(*m_settings.certificate, *m_settings.key);
    } catch (const Error& error) {
      if (!m_tls) {
        throw;
      }
      log::warning("the old certificate stays in use: {}", error.what());
    }
  }
  return m_tls;
}

Path Group::folder_of(const RosterEntry& user) const {
  return m_home.state / "users" / formatted("{}-{}", user.id, user.name);
}

Gateway& Group::gateway_of(const std::string& user) {
  if (const auto seat = m_seats.find(user); seat != m_seats.end()) {
    return *seat->second.gateway;
  }
  const RosterEntry entry = m_roster.user(user);
  const auto audit = [this, user](const std::string& action) {
    m_audit.record({.user = user, .action = action});
  };
  Seat seat{.member = std::make_shared<Member>(Member{user, entry.settings, audit})};
  make_folders(folder_of(entry));
  // NOLINTNEXTLINE(modernize-make-shared): that cannot name members.
  seat.gateway.reset(new Gateway{.home = {m_home.config, folder_of(entry)},
                                 .url = m_settings.url,
                                 .group = this,
                                 .member = seat.member});
  m_seats[user] = seat;
  apply_quota(seat);
  seat.gateway->blobs.quota().when_full([&own = *seat.gateway] {
    own.blobs.trim(0, [&] { return own.jobs.allocations().needed_blobs(); });
  });
  seat.gateway->jobs.recover();
  return *seat.gateway;
}

std::vector<Gateway*> Group::gateways() const {
  std::vector<Gateway*> all;
  std::ranges::transform(m_seats, std::back_inserter(all),
                         [](const auto& entry) { return entry.second.gateway.get(); });
  return all;
}

void Group::apply_quota(const Seat& seat) const {
  seat.gateway->blobs.quota().set_limit(seat.member->settings.quota.value_or(m_settings.quota));
}

UserInfo Group::describe(const std::string& user) {
  Gateway& gateway = gateway_of(user);
  Quota& quota = gateway.blobs.quota();
  UserInfo info{.name = user,
                .quota = quota.limit().value_or(m_settings.quota),
                .used = {quota.used()},
                .active_jobs = gateway.jobs.count_active(),
                .tokens = m_roster.tokens(user)};
  for (const auto& site : gateway.sites.configured_names()) {
    info.accounts[site] = gateway.member->account_at(site);
  }
  return info;
}

void Group::change(const std::string& user, const UserSettings& changes) {
  gateway_of(user);
  m_roster.change(user, changes);
  const Seat& seat = m_seats.at(user);
  seat.member->settings = m_roster.user(user).settings;
  apply_quota(seat);
}

Task<> Group::remove(std::string user) {
  const Path folder = folder_of(m_roster.user(user));
  m_roster.remove(user);
  expel_revoked();
  if (auto seat = m_seats.extract(user)) {
    seat.mapped().gateway->sites.disconnect_all();
    m_vacated.push_back(std::move(seat.mapped()));
  }
  const std::function<void()> erase = [&] { remove_tree(folder); };
  co_await offload(erase);
}

void Group::revoke(const std::string& token_id) {
  m_roster.revoke(token_id);
  expel_revoked();
}

void Group::enter(HttpConnection& connection, const std::string& token_hash) {
  m_present[&connection] = token_hash;
}

void Group::expel_revoked() {
  for (const auto& [connection, token_hash] : m_present) {
    if (!m_roster.holder_of(token_hash)) {
      connection->close();
    }
  }
}

}  // namespace gpurun

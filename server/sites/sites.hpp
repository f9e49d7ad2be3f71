// The user's sites: one TOML file each, read again at every use so that edits count at once.
#pragma once

#include "common/home.hpp"
#include "server/link/questions.hpp"
#include "server/sites/site.hpp"

namespace gpurun {

class Sites {
 public:
  Sites(Home home, Questions& questions);

  bool exists(const std::string& name) const;
  /// Throws if there is none of that name, or its file is bad.
  std::shared_ptr<Site> get(const std::string& name);
  /// Where a job goes that names no site. Throws if that is not clear.
  std::string default_name() const;
  bool none_configured() const { return configured_names().empty(); }

  SiteInfo info(const std::string& name);
  std::vector<SiteInfo> list();

  /// Logs in and looks around first; nothing is saved unless that works.
  Task<> add(NewSite request);
  void remove(const std::string& name);

  void use_ssh_agent(std::string socket) { m_login.ssh_agent = std::move(socket); }

 private:
  Path file_of(const std::string& name) const { return m_home.sites() / (name + ".toml"); }
  Strings configured_names() const;
  SiteSettings load(const std::string& name) const;
  void refuse_if_taken(const std::string& name) const;

  Home m_home;
  LoginContext m_login;
  std::map<std::string, std::shared_ptr<Site>> m_sites;
};

}  // namespace gpurun

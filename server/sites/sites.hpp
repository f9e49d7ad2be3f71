// The user's sites: one TOML file each, read again at every use so that edits count at once.
// A group's user gets the administrator's sites, each under an account of their own, and no site
// that would run anything on the gateway's machine.
#pragma once

#include "common/home.hpp"
#include "server/link/questions.hpp"
#include "server/sites/node_catalog.hpp"
#include "server/sites/site.hpp"

namespace gpurun {

class Sites {
 public:
  Sites(Home home, Questions& questions, NodeCatalog& nodes,
        std::shared_ptr<const Member> member = nullptr);

  bool exists(const std::string& name) const;
  /// Throws if there is none of that name, or its file is bad.
  std::shared_ptr<Site> get(const std::string& name);
  /// The same, but with no name, the default. Throws if it is not clear which that is.
  std::shared_ptr<Site> get_or_default(const std::optional<std::string>& name) {
    return get(name ? *name : default_name());
  }
  Strings configured_names() const;
  bool none_configured() const { return configured_names().empty(); }

  SiteInfo info(const std::string& name);
  std::vector<SiteInfo> list();

  /// Logs in and looks around first; nothing is saved unless that works. Returns notes for the
  /// user.
  Task<Strings> add(NewSite request);
  /// Asks the scheduler which kinds of node there are.
  Task<> survey(std::shared_ptr<Site> site);
  void remove(const std::string& name);
  /// Drops the link and what is known of the nodes, and leaves the site's file alone.
  void forget(const std::string& name);
  void disconnect_all();

  void use_ssh_agent(std::string socket) { m_login.ssh_agent = std::move(socket); }

 private:
  Path file_of(const std::string& name) const { return m_home.sites() / (name + ".toml"); }
  std::string default_name() const;
  SiteSettings load(const std::string& name) const;
  SiteSettings as_member(const std::string& name, SiteSettings settings) const;
  void refuse_if_taken(const std::string& name) const;

  /// False if there is none to offer for any of the hosts.
  Task<bool> offer_preset(Site& site, SiteSettings& settings, Strings hosts, Strings& notes);

  Home m_home;
  NodeCatalog& m_nodes;
  LoginContext m_login;
  std::map<std::string, std::shared_ptr<Site>> m_sites;
};

}  // namespace gpurun

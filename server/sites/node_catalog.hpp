// What is known about each site's kinds of GPU node: which there are, from its scheduler, and what
// they are like, from the jobs that ran there.
#pragma once

#include "common/fit/steering.hpp"
#include "server/scheduler/scheduler.hpp"
#include "server/store/database.hpp"

namespace gpurun {

class NodeCatalog {
 public:
  explicit NodeCatalog(Database& database) : m_database(database) {}

  /// Those of the site's default partition first. Where its settings describe nodes, those.
  std::vector<NodeKind> kinds(const std::string& site, const SiteSettings& settings) const;
  std::optional<Duration> time_limit(const std::string& site,
                                     const std::optional<std::string>& partition) const;
  bool needs_survey(const std::string& site) const;

  /// Replaces the list of kinds; what is known about those that remain is kept.
  void take_survey(const std::string& site, const SiteSettings& settings, const Survey& survey);
  /// A job that asked for `place` has met `node`. After a probe, older sightings no longer count.
  void learn(const std::string& site, const SiteSettings& settings, const Placement& place,
             const NodeFacts& node, bool probed);
  void forget(const std::string& site);

 private:
  Database& m_database;
};

}  // namespace gpurun

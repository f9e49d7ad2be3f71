#include "server/sites/node_catalog.hpp"

#include "common/fit/gpu_names.hpp"
#include "common/fit/lists.hpp"
#include "schema/json.hpp"

namespace gpurun {
namespace {

/// Different nodes that are remembered for one kind.
constexpr size_t k_max_sightings = 8;

struct Sighting {
  Timestamp at;
  NodeFacts node;
};
BOOST_DESCRIBE_STRUCT(Sighting, (), (at, node))

struct StoredKind {
  std::optional<std::string> partition;
  std::optional<std::string> gpu_type;
  bool single_node = false;
  /// Newest first.
  std::vector<Sighting> sightings;
};
BOOST_DESCRIBE_STRUCT(StoredKind, (), (partition, gpu_type, single_node, sightings))

struct StoredSite {
  std::optional<Timestamp> surveyed_at;
  bool single_node = false;
  std::vector<StoredKind> kinds;
  /// By partition.
  std::map<std::string, Duration> time_limits;
};
BOOST_DESCRIBE_STRUCT(StoredSite, (), (surveyed_at, single_node, kinds, time_limits))

StoredSite load(Database& database, const std::string& site) {
  const auto rows = database.execute("SELECT knowledge FROM site_nodes WHERE site = ?", site);
  return rows.empty() ? StoredSite() : from_json<StoredSite>(rows[0][0]);
}

void save(Database& database, const std::string& site, const StoredSite& stored) {
  database.execute("INSERT OR REPLACE INTO site_nodes VALUES (?, ?)", site, to_json(stored));
}

template <class Kind>
Placement place_of(const Kind& kind) {
  return {kind.partition, kind.gpu_type};
}

/// Adds it if it is new.
StoredKind& kind_at(StoredSite& site, const Placement& place) {
  const auto found = std::ranges::find(site.kinds, place, place_of<StoredKind>);
  return found != site.kinds.end() ? *found
                                   : site.kinds.emplace_back(StoredKind{
                                         place.partition, place.gpu_type, site.single_node});
}

NodeKind as_kind(const StoredKind& stored) {
  NodeKind kind{.partition = stored.partition,
                .gpu_type = stored.gpu_type,
                .all_models_seen = stored.single_node};
  for (const Sighting& sighting : stored.sightings) {
    kind.seen.push_back(sighting.node);
    kind.learnt_at = kind.learnt_at.value_or(sighting.at);
  }
  return kind;
}

/// With no time of learning, these facts count as stale.
NodeFacts as_facts(const DescribedNode& described) {
  NodeFacts node{
      .architecture = described.architecture, .glibc = described.glibc, .driver = described.driver};
  if (const auto name = described.gpu ? described.gpu : described.gpu_type) {
    node.gpus = {{.name = *name}};
  }
  return node;
}

bool could_be(const NodeKind& kind, const NodeFacts& node) {
  const auto named = capability_from_name(kind.gpu_type.value_or(""));
  return !named || node.gpus.empty() || std::ranges::any_of(node.gpus, [&](const GpuModel& gpu) {
    return capability_of(gpu) == named;
  });
}

bool bears_name(const NodeKind& kind, const NodeFacts& node) {
  return kind.gpu_type && std::ranges::any_of(node.gpus, [&](const GpuModel& gpu) {
           return contains(lowercase(gpu.name), lowercase(*kind.gpu_type));
         });
}

/// The kinds that a node is of. None if neither the request nor its GPU tells: facts filed under
/// the wrong kind could refuse a job that would run.
std::vector<NodeKind> kinds_met(const std::vector<NodeKind>& kinds, const Placement& asked,
                                const NodeFacts& node) {
  std::vector<NodeKind> candidates = allowed_kinds(kinds, asked);
  for (const auto test : {could_be, bears_name}) {
    const auto fails = [&](const NodeKind& kind) { return !test(kind, node); };
    if (!std::ranges::all_of(candidates, fails)) {
      std::erase_if(candidates, fails);
    }
  }
  const bool one_node =
      asked.partition && std::ranges::all_of(candidates, &NodeKind::all_models_seen);
  return candidates.size() == 1 || one_node ? candidates : std::vector<NodeKind>();
}

/// What a toolkit holds is found out only by the jobs that load it.
void keep_toolkit_contents(const NodeFacts& earlier, NodeFacts& node) {
  for (Toolkit& toolkit : node.toolkits) {
    for (const Toolkit& known : earlier.toolkits) {
      if (!toolkit.libraries && known.module == toolkit.module && known.path == toolkit.path) {
        toolkit = known;
      }
    }
  }
}

bool is_alike(const NodeFacts& left, const NodeFacts& right) {
  return left.host == right.host ||
         (left.architecture == right.architecture && left.glibc == right.glibc &&
          left.driver == right.driver && left.has_gpu == right.has_gpu &&
          std::ranges::equal(left.gpus, right.gpus, {}, &GpuModel::name, &GpuModel::name));
}

void add_sighting(std::vector<Sighting>& sightings, NodeFacts node) {
  const Timestamp now = wall_clock();
  std::erase_if(sightings, [&](const Sighting& earlier) {
    return std::chrono::abs(now - earlier.at) > k_facts_lifetime;
  });
  const auto alike = [&](const Sighting& earlier) { return is_alike(earlier.node, node); };
  if (const auto earlier = std::ranges::find_if(sightings, alike); earlier != sightings.end()) {
    keep_toolkit_contents(earlier->node, node);
    // Only some jobs search every toolkit for a profiler.
    add_new(node.missing_profilers, earlier->node.missing_profilers);
    std::erase_if(node.missing_profilers,
                  [&](const std::string& name) { return lists(node.profilers, name); });
  }
  std::erase_if(sightings, alike);
  sightings.insert(sightings.begin(), {now, std::move(node)});
  sightings.resize(std::min(sightings.size(), k_max_sightings));
}

}  // namespace

std::vector<NodeKind> NodeCatalog::kinds(const std::string& site,
                                         const SiteSettings& settings) const {
  StoredSite stored = load(m_database, site);
  std::vector<NodeKind> kinds;
  if (settings.nodes.empty()) {
    std::ranges::transform(stored.kinds, std::back_inserter(kinds), as_kind);
  }
  for (const DescribedNode& described : settings.nodes) {
    auto kind = std::ranges::find(kinds, place_of(described), place_of<NodeKind>);
    if (kind == kinds.end()) {
      kind = kinds.insert(kind, as_kind(kind_at(stored, place_of(described))));
    }
    if (!kind->learnt_at) {
      kind->seen.push_back(as_facts(described));
    }
  }
  std::ranges::stable_partition(
      kinds, [&](const NodeKind& kind) { return kind.partition == settings.partition; });
  return kinds;
}

bool NodeCatalog::needs_survey(const std::string& site) const {
  const auto at = load(m_database, site).surveyed_at;
  return !at || std::chrono::abs(wall_clock() - *at) > k_facts_lifetime;
}

std::optional<Duration> NodeCatalog::time_limit(const std::string& site,
                                                const std::optional<std::string>& partition) const {
  // With none named, the job goes where GPUs are.
  std::optional<Duration> longest;
  for (const auto& [name, limit] : load(m_database, site).time_limits) {
    if (partition ? lists(words(*partition, ","), name) : contains(name, "gpu")) {
      longest = std::max(longest.value_or(limit), limit);
    }
  }
  return longest;
}

void NodeCatalog::take_survey(const std::string& site, const SiteSettings& settings,
                              const Survey& survey) {
  StoredSite old = load(m_database, site);
  StoredSite fresh{.surveyed_at = wall_clock(), .single_node = survey.single_node};
  const auto add = [&](const Placement& place, bool single_node) {
    kind_at(fresh, place) = {place.partition, place.gpu_type, single_node,
                             kind_at(old, place).sightings};
  };
  for (const Partition& partition : survey.partitions) {
    if (partition.max_time) {
      fresh.time_limits[partition.name] = *partition.max_time;
    }
    for (const auto& type : partition.gpu_types) {
      add({partition.name, type}, partition.nodes == 1);
    }
    if (partition.has_untyped_gpus) {
      add({partition.name}, partition.nodes == 1 || survey.single_node);
    }
  }
  if (fresh.kinds.empty()) {
    add({settings.partition}, survey.single_node);
  }
  for (const DescribedNode& described : settings.nodes) {
    add(place_of(described), kind_at(fresh, place_of(described)).single_node);
  }
  save(m_database, site, fresh);
}

void NodeCatalog::learn(const std::string& site, const SiteSettings& settings,
                        const Placement& place, const NodeFacts& node, bool probed) {
  StoredSite stored = load(m_database, site);
  for (const NodeKind& kind : kinds_met(kinds(site, settings), place, node)) {
    auto& sightings = kind_at(stored, place_of(kind)).sightings;
    if (probed) {
      sightings.clear();
    }
    add_sighting(sightings, node);
  }
  save(m_database, site, stored);
}

void NodeCatalog::forget(const std::string& site) {
  m_database.execute("DELETE FROM site_nodes WHERE site = ?", site);
}

}  // namespace gpurun

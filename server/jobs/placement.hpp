// The fit check before queueing: where in a site a job should go, and which libraries go with it.
#pragma once

#include "common/fit/steering.hpp"
#include "schema/site.hpp"

namespace gpurun {

struct JobPlacement {
  Placement place;
  Strings notes;
  /// Sonames of the libraries to send.
  Strings ship;
  /// Those that the gateway has to hold, in case the node turns out to lack them.
  Strings keep;
  /// The runner is to report on its node.
  bool learn = false;
};

/// `kinds` are all those of the site. Throws Problem::refused if the job is certain to fail.
JobPlacement place_job(const JobSpec& spec, const SiteSettings& site, bool is_local,
                       const std::vector<NodeKind>& kinds, Timestamp now);

/// "GPU type a100 in partition gpu"
std::string describe(const Placement& place);

}  // namespace gpurun

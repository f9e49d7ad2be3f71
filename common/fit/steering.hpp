// Picks the partition and GPU type where a program fits.
#pragma once

#include "common/fit/fit.hpp"

namespace gpurun {

/// Older facts about a node never refuse a job.
constexpr Duration k_facts_lifetime = std::chrono::days(7);

/// Where in a site a job goes. What is unset is left to the scheduler.
struct Placement {
  std::optional<std::string> partition;
  std::optional<std::string> gpu_type;

  bool operator==(const Placement&) const = default;
};

struct KindChoice {
  /// Not empty: the job is refused.
  Strings problems;
  Strings notes;
  /// What has gone wrong on nodes like those that the job may meet; also among the notes.
  Strings warnings;
  /// It has gone wrong on every one of them.
  bool likely_fails = false;
  /// What to ask the scheduler for, if not what the user did.
  std::optional<Placement> steer_to;
  /// As in Fit, over all the nodes that the job may then meet.
  Strings ship;
  Strings maybe_ship;
};

/// The kinds that a request allows, in the same order. A partition or GPU type that is not among
/// them is returned as a kind never visited, so the result is never empty.
std::vector<NodeKind> allowed_kinds(const std::vector<NodeKind>& kinds, const Placement& wanted);

/// `kinds` are all those of the site, in its order of preference.
KindChoice choose_kind(const ProgramFacts& program, const std::vector<Library>& libraries,
                       const std::vector<NodeKind>& kinds, const Placement& wanted,
                       const FitContext& context, Timestamp now);

}  // namespace gpurun

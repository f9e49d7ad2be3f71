#include "common/fit/steering.hpp"

#include <algorithm>

#include "common/fit/gpu_names.hpp"
#include "common/fit/lists.hpp"

namespace gpurun {
namespace {

/// Best first.
enum class Outlook {
  fits,
  fits_by_jit,
  may_fit,
  may_fit_by_jit,
  some_nodes_fail,
  likely_fails,  ///< On every node seen, but the facts are old or other nodes may differ.
  fails,
};

struct Verdict {
  Placement place;
  Outlook outlook = Outlook::fits;
  /// One for each node.
  std::vector<Fit> fits;
};

bool fails(const Fit& fit) {
  return !fit.problems.empty();
}

Outlook outlook_of(const std::vector<Fit>& fits, bool fresh) {
  if (std::ranges::any_of(fits, fails)) {
    return std::ranges::all_of(fits, fails) ? Outlook::likely_fails : Outlook::some_nodes_fail;
  }
  const bool jit = std::ranges::any_of(fits, &Fit::jit);
  if (!fresh || std::ranges::any_of(fits, &Fit::doubtful)) {
    return jit ? Outlook::may_fit_by_jit : Outlook::may_fit;
  }
  return jit ? Outlook::fits_by_jit : Outlook::fits;
}

/// A kind with no facts but those that hold for whichever of its nodes a job is given. Nodes that
/// a scheduler treats alike share a CPU architecture and software, but not always a GPU model, and
/// one that showed no GPU may have been out of order.
NodeKind sure_facts(NodeKind kind, bool fresh) {
  if (!fresh) {
    kind.seen.clear();
  }
  for (auto& node : kind.seen) {
    if (may_hide_models(kind)) {
      node.gpus.clear();
    }
    if (!kind.all_models_seen) {
      node.has_gpu.reset();
    }
  }
  return kind;
}

struct Judge {
  const ProgramFacts& program;
  const std::vector<Library>& libraries;
  const FitContext& context;
  Timestamp now;

  std::vector<Fit> check_nodes(const NodeKind& kind) const {
    std::vector<Fit> fits;
    for (const auto& node : nodes_of(kind)) {
      fits.push_back(check_fit(program, libraries, node, context));
    }
    return fits;
  }

  Verdict verdict_on(const NodeKind& kind) const {
    const bool fresh = kind.learnt_at && std::chrono::abs(now - *kind.learnt_at) < k_facts_lifetime;
    Verdict verdict{.place = {kind.partition, kind.gpu_type}, .fits = check_nodes(kind)};
    verdict.outlook = outlook_of(verdict.fits, fresh);
    if (verdict.outlook == Outlook::likely_fails) {
      auto sure = check_nodes(fresh && context.local ? kind : sure_facts(kind, fresh));
      if (std::ranges::all_of(sure, fails)) {
        verdict.outlook = Outlook::fails;
        // Fresh facts give better advice than the sure ones alone; old ones may mislead.
        if (!fresh) {
          verdict.fits = std::move(sure);
        }
      }
    }
    return verdict;
  }

  /// Best first, and else in the given order.
  std::vector<Verdict> judge(const std::vector<NodeKind>& kinds) const {
    std::vector<Verdict> verdicts;
    verdicts.reserve(kinds.size());
    for (const auto& kind : kinds) {
      verdicts.push_back(verdict_on(kind));
    }
    std::ranges::stable_sort(verdicts, {}, &Verdict::outlook);
    return verdicts;
  }
};

std::string as_options(const Placement& place) {
  Strings options;
  if (place.partition) {
    options.push_back("--partition " + shell_quote(*place.partition));
  }
  if (place.gpu_type) {
    options.push_back("--gpu-type " + shell_quote(*place.gpu_type));
  }
  return join(options, " ");
}

Strings refusal(const std::vector<Verdict>& allowed, const std::vector<Verdict>& whole_site) {
  Strings problems;
  for (const auto& verdict : allowed) {
    for (const auto& fit : verdict.fits) {
      add_new(problems, fit.problems);
    }
  }
  for (const auto& other : whole_site) {
    if (other.outlook < Outlook::some_nodes_fail && other.place != Placement{}) {
      problems.push_back(formatted("as it is, it {} with `{}`",
                                   other.outlook < Outlook::may_fit ? "runs" : "may run",
                                   as_options(other.place)));
      break;
    }
  }
  return problems;
}

/// Sums up the nodes that the job may meet.
void describe(const std::vector<Verdict>& verdicts, KindChoice& choice) {
  std::vector<Fit> fits;
  for (const auto& verdict : verdicts) {
    fits.insert(fits.end(), verdict.fits.begin(), verdict.fits.end());
  }
  for (const auto& fit : fits) {
    add_new(choice.notes, fit.notes);
    for (const auto& problem : fit.problems) {
      add_new(choice.warnings, {"on a node like one seen before, this will fail: " + problem});
    }
    add_new(choice.notes, choice.warnings);
    for (const auto& soname : fit.ship) {
      const bool everywhere =
          std::ranges::all_of(fits, [&](const Fit& other) { return lists(other.ship, soname); });
      add_new(everywhere ? choice.ship : choice.maybe_ship, {soname});
    }
    add_new(choice.maybe_ship, fit.maybe_ship);
  }
}

}  // namespace

std::vector<NodeKind> allowed_kinds(const std::vector<NodeKind>& kinds, const Placement& wanted) {
  // Slurm takes a list of partitions.
  const Strings partitions = words(wanted.partition.value_or(""), ",");
  const auto type_of = [](const auto& place) { return lowercase(place.gpu_type.value_or("")); };

  std::vector<NodeKind> allowed;
  Strings met;
  for (const auto& kind : kinds) {
    if ((partitions.empty() || (kind.partition && lists(partitions, *kind.partition))) &&
        (!wanted.gpu_type || type_of(kind) == type_of(wanted))) {
      allowed.push_back(kind);
      met.push_back(kind.partition.value_or(""));
    }
  }
  for (const auto& partition : partitions) {
    if (!lists(met, partition)) {
      allowed.push_back({.partition = partition, .gpu_type = wanted.gpu_type});
    }
  }
  if (allowed.empty()) {
    allowed.push_back({.gpu_type = wanted.gpu_type});
  }
  return allowed;
}

KindChoice choose_kind(const ProgramFacts& program, const std::vector<Library>& libraries,
                       const std::vector<NodeKind>& kinds, const Placement& wanted,
                       const FitContext& context, Timestamp now) {
  const Judge judge{program, libraries, context, now};
  // The kinds are those with GPUs: a job that wants none may land anywhere.
  const bool anywhere = !context.wants_gpu && !context.local;
  auto verdicts = judge.judge(anywhere ? std::vector<NodeKind>(1) : allowed_kinds(kinds, wanted));
  const Outlook best = verdicts.front().outlook;
  const Outlook worst = verdicts.back().outlook;

  KindChoice choice{.likely_fails = best >= Outlook::likely_fails};
  if (best == Outlook::fails) {
    choice.problems = refusal(verdicts, judge.judge(kinds));
    return choice;
  }
  const Placement& place = verdicts.front().place;
  if (worst >= Outlook::some_nodes_fail && best < worst && place != wanted) {
    choice.steer_to = place;
    choice.notes.push_back(formatted("using `{}`, since {} does not fit every kind of node",
                                     as_options(place), context.program_name));
    verdicts.resize(1);
  }
  describe(verdicts, choice);
  return choice;
}

}  // namespace gpurun

#include "server/jobs/placement.hpp"

#include "common/fit/gpu_names.hpp"
#include "common/fit/lists.hpp"

namespace gpurun {
namespace {

/// Looking a node over takes a moment, which a program that has no use for CUDA spends this seldom.
constexpr Duration k_relearn_after = 1h;

/// libcudart, but not cuBLAS.
constexpr uint64_t k_small_library = 2 * k_mib;

bool uses_cuda(const ProgramNeeds& needs) {
  return needs.facts.cuda_runtime != CudaRuntime::none || needs.facts.driver_api ||
         !needs.facts.fat_binaries.empty() ||
         std::ranges::count(needs.libraries, LibraryKind::toolkit, &Library::kind) > 0;
}

bool is_learnt_within(const NodeKind& kind, Duration age, Timestamp now) {
  return kind.learnt_at && std::chrono::abs(now - *kind.learnt_at) < age;
}

bool have_glibc(const std::vector<NodeKind>& kinds, const ProgramNeeds& needs, Timestamp now) {
  return std::ranges::all_of(kinds, [&](const NodeKind& kind) {
    return is_learnt_within(kind, k_facts_lifetime, now) &&
           std::ranges::all_of(kind.seen, [&](const NodeFacts& node) {
             return version_of(node.glibc) >= version_of(needs.glibc);
           });
  });
}

/// The site's partition is only a default: if nothing there fits, another may be chosen.
KindChoice choose(const JobSpec& spec, const Placement& usual, const FitContext& context,
                  const std::vector<NodeKind>& kinds, Timestamp now) {
  const ProgramNeeds& needs = *spec.needs;
  KindChoice choice = choose_kind(needs.facts, needs.libraries, kinds, usual, context, now);
  const Placement asked{spec.resources.partition, spec.resources.gpu_type};
  if (!choice.likely_fails || usual == asked) {
    return choice;
  }
  KindChoice wider = choose_kind(needs.facts, needs.libraries, kinds, asked, context, now);
  return wider.steer_to && (!wider.likely_fails || !choice.problems.empty()) ? wider : choice;
}

/// A list of nodes from a site's documentation may lack newer ones, so it never refuses.
Strings refuse_or_warn(const KindChoice& choice, bool only_documented) {
  if (!choice.problems.empty() && !only_documented) {
    fail(Problem::refused,
         "{}\nIf the site has changed, run 'gpurun site probe'; --no-check submits it anyway",
         join(choice.problems, "\n"));
  }
  Strings warnings = choice.warnings;
  for (const auto& problem : choice.problems) {
    warnings.push_back("going by the site's documentation, this will fail: " + problem);
  }
  return warnings;
}

void choose_libraries(const ProgramNeeds& needs, const KindChoice& choice, bool with_glibc,
                      bool with_toolkit, JobPlacement& placement) {
  for (const auto& [soname, kind, blob, companions] : needs.libraries) {
    const bool is_glibc = kind == LibraryKind::glibc || kind == LibraryKind::loader;
    // The small ones go along unless they are known to be needless: a second wait in the queue
    // would cost far more. The toolkit's have hundreds of megabytes.
    const bool ships = kind == LibraryKind::toolkit
                           ? with_toolkit || lists(choice.ship, soname) ||
                                 (blob && blob->size < k_small_library && companions.empty() &&
                                  lists(choice.maybe_ship, soname))
                           : with_glibc || !is_glibc;
    if (blob && ships) {
      placement.ship.push_back(soname);
    }
    if (blob && (ships || is_glibc || lists(choice.maybe_ship, soname))) {
      placement.keep.push_back(soname);
    }
  }
}

}  // namespace

JobPlacement place_job(const JobSpec& spec, const SiteSettings& site, bool is_local,
                       const std::vector<NodeKind>& kinds, Timestamp now) {
  const Resources resources = with_defaults(spec.resources, site);
  JobPlacement placement{.place = {resources.partition, resources.gpu_type}};
  const bool wants_gpu = resources.gpus != 0;
  const auto is_fresh = [&](const NodeKind& kind) {
    return is_learnt_within(kind, k_relearn_after, now);
  };
  placement.learn =
      spec.probe || spec.build || (spec.needs && uses_cuda(*spec.needs)) ||
      (wants_gpu && std::ranges::none_of(allowed_kinds(kinds, placement.place), is_fresh));
  if (!spec.needs) {
    return placement;
  }

  const ProgramNeeds& needs = *spec.needs;
  const FitContext context{.program_name = needs.name,
                           .nvcc = needs.nvcc,
                           .wants_gpu = wants_gpu,
                           .local = is_local,
                           .named_modules = names_libraries(spec.modules, spec.env) ||
                                            names_libraries(site.modules, site.env)};
  KindChoice choice = choose(spec, placement.place, context, kinds, now);
  // On this machine the runner's own check costs no wait, and its facts are never stale.
  if (needs.check == FitCheck::strict && !spec.build && !is_local) {
    const bool only_documented =
        !site.nodes.empty() &&
        !std::ranges::all_of(allowed_kinds(kinds, placement.place),
                             [](const NodeKind& kind) { return kind.learnt_at.has_value(); });
    placement.notes = refuse_or_warn(choice, only_documented);
  }
  if (!choice.problems.empty()) {
    std::ranges::transform(needs.libraries, std::back_inserter(choice.maybe_ship),
                           &Library::soname);
  } else if (choice.steer_to && needs.check != FitCheck::off) {
    placement.place = *choice.steer_to;
    placement.notes.push_back(formatted("{} does not fit every kind of node, so it goes to {}",
                                        needs.name, describe(placement.place)));
  }

  const bool in_container = !site.launch_wrapper.empty();
  const bool glibc_is_there =
      is_local || (wants_gpu && have_glibc(allowed_kinds(kinds, placement.place), needs, now));
  choose_libraries(needs, choice, in_container || site.ship_glibc == true || !glibc_is_there,
                   in_container, placement);
  return placement;
}

std::string describe(const Placement& place) {
  Strings parts;
  if (place.gpu_type) {
    parts.push_back("GPU type " + *place.gpu_type);
  }
  if (place.partition) {
    parts.push_back("partition " + *place.partition);
  }
  return join(parts, " in ");
}

}  // namespace gpurun

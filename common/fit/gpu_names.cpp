#include "common/fit/gpu_names.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "common/fit/lists.hpp"

namespace gpurun {
namespace {

struct Generation {
  Version capability;
  std::string_view models;
};

constexpr auto k_generations = std::to_array<Generation>({
    {{1, 3}, "c1060 m1060 s1070"},
    {{2, 0}, "c2050 c2070 c2075 m2050 m2070 m2075 m2090 s2050"},
    {{3, 0}, "k10"},
    {{3, 5}, "k20 k40"},
    {{3, 7}, "k80"},
    {{5, 0}, "m10"},
    {{5, 2}, "m4 m40 m60 m6000 970 980"},
    {{6, 0}, "p100 gp100"},
    {{6, 1}, "p4 p40 p2000 p4000 p5000 p6000 1050 1060 1070 1080 titanxp"},
    {{7, 0}, "v100 gv100 titanv volta"},
    {{7, 5}, "t4 1650 1660 2060 2070 2080 titanrtx turing"},
    {{8, 0}, "a30 a100 a800"},
    {{8, 6}, "a2 a10 a16 a40 a2000 a4000 a4500 a5000 a5500 a6000 3050 3060 3070 3080 3090"},
    {{8, 9}, "l4 l20 l40 4050 4060 4070 4080 4090"},
    {{9, 0}, "h20 h100 h200 h800 gh200 hopper"},
    {{10, 0}, "b100 b200 gb200"},
    {{10, 3}, "b300 gb300"},
    {{12, 0}, "5050 5060 5070 5080 5090"},
    {{12, 1}, "gb10"},
});

/// What schedulers glue to a model's name: `teslav100`, `rtx2080ti`, `a100sxm4`. `h200` must not
/// be taken for an `h20`, nor `a1000` for an `a100`.
bool is_spelling_of(std::string_view word, std::string_view model) {
  static const Strings brands = split(",nvidia,tesla,quadro,geforce,gtx,rtx", ',');
  static const Strings variants = split(",c,g,m,s,x,xm,ti,super,nvl,pcie,sxm,sxm2,sxm4,sxm5", ',');
  const size_t start = word.find(model);
  return start != std::string_view::npos && lists(brands, word.substr(0, start)) &&
         lists(variants, word.substr(start + model.size()));
}

}  // namespace

std::optional<Version> capability_from_name(std::string_view name) {
  constexpr std::string_view k_separators = " -_.:/()";
  const std::string spaced = join(words(lowercase(name), k_separators), " ");
  const std::string glued = replace_all(spaced, " ", "");
  // Workstation cards reuse their numbers in every generation.
  if (contains(glued, "0ada")) {
    return Version{8, 9};
  }
  if (contains(glued, "rtxpro")) {
    return Version{12, 0};
  }
  if (contains(glued, "quadrortx")) {
    return Version{7, 5};
  }

  std::set<Version> matches;
  for (const auto& word : words(replace_all(spaced, "titan ", "titan"))) {
    for (const auto& [capability, models] : k_generations) {
      if (std::ranges::any_of(words(models),
                              [&](const auto& model) { return is_spelling_of(word, model); })) {
        matches.insert(capability);
      }
    }
  }
  return matches.size() == 1 ? std::optional(*matches.begin()) : std::nullopt;
}

std::optional<Version> capability_of(const GpuModel& gpu) {
  const auto reported = version_of(gpu.compute_capability);
  return reported ? reported : capability_from_name(gpu.name);
}

std::vector<NodeFacts> nodes_of(const NodeKind& kind) {
  auto nodes = kind.seen.empty() ? std::vector<NodeFacts>(1) : kind.seen;
  for (auto& node : nodes) {
    if (node.gpus.empty() && kind.gpu_type) {
      node.gpus.push_back({.name = *kind.gpu_type});
    }
  }
  return nodes;
}

bool may_hide_models(const NodeKind& kind) {
  return !kind.all_models_seen && !(kind.gpu_type && capability_from_name(*kind.gpu_type));
}

}  // namespace gpurun

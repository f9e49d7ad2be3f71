// Whether a program can run on a node. docs/compatibility.md states the rules.
#pragma once

#include "schema/job.hpp"
#include "schema/node.hpp"
#include "schema/program.hpp"

namespace gpurun {

/// The circumstances of a job, which shape the advice.
/// Whether a job with these may find libraries, libcuda among them, that others do not.
bool names_libraries(const Strings& modules, const Environment& variables);

struct FitContext {
  std::string program_name = "the program";
  /// The version of the laptop's nvcc.
  std::optional<std::string> nvcc;
  /// False for `--gpus 0`: nothing about GPUs or drivers is then a problem.
  bool wants_gpu = true;
  /// The node is the user's own machine.
  bool local = false;
  /// The user or the site named modules that are still to be loaded, and may bring anything.
  bool named_modules = false;
};

struct Fit {
  /// What is certain to fail, each with its fix.
  Strings problems;
  Strings notes;
  /// A fact that matters is missing, or only part of the program fits.
  bool doubtful = false;
  /// The driver has to compile PTX.
  bool jit = false;

  /// The node's toolkits that are of use to the program, best first.
  std::vector<Toolkit> toolkits;
  /// Sonames of the toolkit libraries that the node lacks, even with the best toolkit loaded.
  Strings ship;
  /// Those of which that is not known. The node has all others.
  Strings maybe_ship;
};

/// A toolkit that has not been loaded yet gets the benefit of the doubt. So on the node, load the
/// best one, fill in its `libraries` and `forward_compatible` (or remove it, if it does not load)
/// and check again, until the best one is the one loaded or none is left.
Fit check_fit(const ProgramFacts& program, const std::vector<Library>& libraries,
              const NodeFacts& node, const FitContext& context);

}  // namespace gpurun

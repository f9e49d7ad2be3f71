// Finds the profiler or gdbserver that a job asks for. The toolkit that suits its program may lack
// it, and a program that has the runtime linked in gets no toolkit at all.
#pragma once

#include "agent/runner/node_environment.hpp"
#include "common/binary/toolkit_search.hpp"

namespace gpurun {

struct NodeTools {
  /// One of NVIDIA's tools.
  std::optional<Path> program;
  /// For the tracer, which serves a job that has no `program`.
  std::vector<FoundCupti> cuptis;
  /// Empty under a launch wrapper: a container's own is looked for inside it.
  std::optional<Path> gdbserver;
  Strings notes;
  /// With any, the job cannot run here.
  Strings problems;
};

/// It may leave `environment` with any toolkit in use. Adds what it learns to `node`.
Task<NodeTools> find_tools(const StartJob& order, NodeEnvironment& environment, NodeFacts& node);

/// The paths to try: first the newest that the driver can serve.
Strings best_cuptis_first(std::vector<FoundCupti> cuptis, const NodeFacts& node);

}  // namespace gpurun

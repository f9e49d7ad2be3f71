#include "agent/profile/tool_search.hpp"

#include "agent/runner/node_facts.hpp"
#include "common/fit/lists.hpp"
#include "common/fit/nvidia.hpp"
#include "common/fit/profilers.hpp"
#include "schema/measurements.hpp"

namespace gpurun {
namespace {

bool suits_driver(Version release, const NodeFacts& node) {
  return driver_may_run(driver_cuda(node), release);
}

std::pair<bool, Version> rank(Version release, const NodeFacts& node) {
  return {suits_driver(release, node), release};
}

class ToolSearch {
 public:
  ToolSearch(const StartJob& order, NodeEnvironment& environment, NodeFacts& node)
      : m_order(order), m_environment(environment), m_node(node), m_own(environment.variables()) {}

  Task<NodeTools> run() {
    const ProfileTool tool = m_order.spec.profile.value().tool;
    const std::string name(program_of(tool));
    if (tool != ProfileTool::tracer && (tool != ProfileTool::nvprof || nvprof_may_serve(m_node))) {
      co_await find_tool(name);
      add_new(m_tools.program ? m_node.profilers : m_node.missing_profilers, {name});
    }
    if (m_tools.program) {
      co_return m_tools;
    }
    if (tool == ProfileTool::nvprof) {
      m_tools.notes = {why_not_nvprof(m_node, !m_order.spec.profile->args.empty())};
    }
    if (tool == ProfileTool::nvprof || tool == ProfileTool::tracer) {
      co_await find_cupti();
    } else {
      m_tools.problems = {describe_missing(tool, m_node.host)};
    }
    co_return m_tools;
  }

 private:
  using Look = std::function<bool(const Environment&)>;

  /// Until `look` is content; the newest that the driver can serve first.
  Task<> look_in_toolkits(Look look) {
    std::vector<Toolkit> toolkits = m_node.toolkits;
    std::ranges::stable_sort(toolkits, std::greater(), [this](const Toolkit& toolkit) {
      return rank(parse_version(toolkit.version).value_or(Version()), m_node);
    });
    for (Toolkit& toolkit : toolkits) {
      const bool loaded = co_await m_environment.use(toolkit);
      if (loaded && look(m_environment.variables())) {
        break;
      }
    }
  }

  Task<> find_tool(std::string name) {
    if (!m_order.launch_wrapper.empty()) {
      m_tools.program = name;  // Only the container can tell.
      co_return;
    }
    const Look look = [&](const Environment& variables) {
      m_tools.program = find_toolkit_program(name, variables);
      return m_tools.program.has_value();
    };
    if (!look(m_own)) {
      co_await look_in_toolkits(look);
    }
    if (!m_tools.program) {
      m_tools.program = find_in_nsight(name);
    }
  }

  Task<> find_cupti() {
    if (!m_order.launch_wrapper.empty()) {
      // Where NVIDIA's images have it; of which release, only the container can tell.
      m_tools.cuptis = {{.path = "/usr/local/cuda/extras/CUPTI/lib64/libcupti.so"},
                        {.path = "/usr/local/cuda/lib64/libcupti.so"}};
      co_return;
    }
    const Look look = [this](const Environment& variables) {
      for (const FoundCupti& found : find_cuptis(variables)) {
        if (std::ranges::count(m_tools.cuptis, found.path, &FoundCupti::path) == 0) {
          m_tools.cuptis.push_back(found);
        }
      }
      return std::ranges::any_of(m_tools.cuptis, [this](const FoundCupti& cupti) {
        return suits_driver(cupti.release, m_node);
      });
    };
    if (!look(m_own)) {
      co_await look_in_toolkits(look);
    }
  }

  const StartJob& m_order;
  NodeEnvironment& m_environment;
  NodeFacts& m_node;
  /// The job's own variables.
  Environment m_own;
  NodeTools m_tools;
};

}  // namespace

Task<NodeTools> find_tools(const StartJob& order, NodeEnvironment& environment, NodeFacts& node) {
  if (!order.spec.profile) {
    co_return NodeTools();
  }
  ToolSearch search(order, environment, node);
  co_return co_await search.run();
}

Strings best_cuptis_first(std::vector<FoundCupti> cuptis, const NodeFacts& node) {
  std::ranges::stable_sort(cuptis, std::greater(),
                           [&](const FoundCupti& cupti) { return rank(cupti.release, node); });
  Strings paths;
  std::ranges::transform(cuptis, std::back_inserter(paths), &FoundCupti::path);
  return paths;
}

}  // namespace gpurun

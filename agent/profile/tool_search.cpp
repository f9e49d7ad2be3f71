#include "agent/profile/tool_search.hpp"

#include "agent/runner/node_facts.hpp"
#include "common/fit/lists.hpp"
#include "common/fit/nvidia.hpp"
#include "common/fit/profilers.hpp"
#include "common/system.hpp"
#include "schema/measurements.hpp"

namespace gpurun {
namespace {

bool suits_driver(Version release, const NodeFacts& node) {
  return driver_may_run(driver_cuda(node), release);
}

class ToolSearch {
 public:
  ToolSearch(const StartJob& order, NodeEnvironment& environment, NodeFacts& node)
      : m_order(order), m_environment(environment), m_node(node), m_own(environment.variables()) {}

  Task<NodeTools> run() {
    if (const auto& debug = m_order.spec.debug) {
      co_await find_tool("cuda-gdbserver", version_of(debug->cuda));
      co_return m_tools;
    }
    const ProfileTool tool = m_order.spec.profile.value().tool;
    const std::string name(program_of(tool));
    if (tool != ProfileTool::tracer && (tool != ProfileTool::nvprof || nvprof_may_serve(m_node))) {
      co_await find_tool(name, std::nullopt);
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
      m_tools.problems = {describe_missing(tool, host_name())};
    }
    co_return m_tools;
  }

 private:
  using Look = std::function<bool(const Environment&)>;

  /// In the toolkits of one release; or in all, the newest that the driver can serve first.
  Task<bool> look_in_toolkits(Look look, std::optional<Version> release) {
    std::vector<Toolkit> toolkits = m_node.toolkits;
    const auto release_of = [](const Toolkit& toolkit) {
      return parse_version(toolkit.version).value_or(Version()).without_patch();
    };
    std::erase_if(toolkits, [&](const Toolkit& toolkit) {
      return release && release_of(toolkit) != release->without_patch();
    });
    std::ranges::stable_sort(toolkits, std::greater(), [&](const Toolkit& toolkit) {
      return std::pair(suits_driver(release_of(toolkit), m_node), release_of(toolkit));
    });
    for (Toolkit& toolkit : toolkits) {
      const bool loaded = co_await m_environment.use(toolkit);
      if (loaded && look(m_environment.variables())) {
        co_return true;
      }
    }
    co_return false;
  }

  Task<> find_tool(std::string name, std::optional<Version> best_release) {
    if (!m_order.launch_wrapper.empty()) {
      m_tools.program = name;  // Only the container can tell.
      co_return;
    }
    const Look look = [&](const Environment& variables) {
      m_tools.program = find_toolkit_program(name, variables);
      return m_tools.program.has_value();
    };
    if (best_release) {
      co_await look_in_toolkits(look, best_release);
    }
    if (!m_tools.program && !look(m_own)) {
      co_await look_in_toolkits(look, std::nullopt);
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
      co_await look_in_toolkits(look, std::nullopt);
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
  if (!order.spec.profile && !order.spec.debug) {
    co_return NodeTools();
  }
  ToolSearch search(order, environment, node);
  co_return co_await search.run();
}

Strings best_cuptis_first(std::vector<FoundCupti> cuptis, const NodeFacts& node) {
  std::ranges::stable_sort(cuptis, std::greater(), [&](const FoundCupti& cupti) {
    return std::pair(suits_driver(cupti.release, node), cupti.release);
  });
  Strings paths;
  std::ranges::transform(cuptis, std::back_inserter(paths), &FoundCupti::path);
  return paths;
}

}  // namespace gpurun

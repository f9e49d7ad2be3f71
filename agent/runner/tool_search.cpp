#include "agent/runner/tool_search.hpp"

#include "agent/debug/gdbserver.hpp"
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

Version release_of(const Toolkit& toolkit) {
  return parse_version(toolkit.version).value_or(Version());
}

bool is_cudas(const std::optional<Path>& gdbserver) {
  return gdbserver && gdbserver->filename() == "cuda-gdbserver";
}

class ToolSearch {
 public:
  ToolSearch(const StartJob& order, NodeEnvironment& environment, NodeFacts& node)
      : m_order(order), m_environment(environment), m_node(node), m_own(environment.variables()) {}

  Task<NodeTools> run() {
    if (m_order.spec.profile) {
      co_await find_profiler(*m_order.spec.profile);
    }
    if (m_order.spec.debug) {
      co_await choose_gdbserver(version_of(m_order.spec.debug->cuda));
    }
    co_return m_tools;
  }

 private:
  using Look = std::function<bool(const Environment&)>;

  /// The newest that the driver can serve first.
  std::vector<Toolkit> best_toolkits() const {
    std::vector<Toolkit> toolkits = m_node.toolkits;
    std::ranges::stable_sort(toolkits, std::greater(), [this](const Toolkit& toolkit) {
      return rank(release_of(toolkit), m_node);
    });
    return toolkits;
  }

  /// Until `look` is content.
  Task<> look_in(std::vector<Toolkit> toolkits, Look look) {
    for (Toolkit& toolkit : toolkits) {
      const bool loaded = co_await m_environment.use(toolkit);
      if (loaded && look(m_environment.variables())) {
        break;
      }
    }
  }

  Task<> find_profiler(const ProfileRequest& request) {
    const ProfileTool tool = request.tool;
    const std::string name(program_of(tool));
    if (tool != ProfileTool::tracer && (tool != ProfileTool::nvprof || nvprof_may_serve(m_node))) {
      co_await find_tool(name);
      add_new(m_tools.program ? m_node.profilers : m_node.missing_profilers, {name});
    }
    if (m_tools.program) {
      co_return;
    }
    if (tool == ProfileTool::nvprof) {
      m_tools.notes = {why_not_nvprof(m_node, !request.args.empty())};
    }
    if (tool == ProfileTool::nvprof || tool == ProfileTool::tracer) {
      co_await find_cupti();
    } else {
      m_tools.problems = {describe_missing(tool, m_node.host)};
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
      co_await look_in(best_toolkits(), look);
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
      co_await look_in(best_toolkits(), look);
    }
  }

  /// `wanted` is the release of the user's cuda-gdb, which can talk to no other.
  Task<> choose_gdbserver(std::optional<Version> wanted) {
    if (!m_order.launch_wrapper.empty()) {
      m_tools.gdbserver = Path();
      co_return;
    }
    m_tools.gdbserver = find_gdbserver(m_own);
    const bool has_cudas = is_cudas(m_tools.gdbserver);
    if (m_tools.gdbserver && (!wanted || (has_cudas && !m_order.spec.modules.empty()))) {
      co_return;
    }
    if (has_cudas) {
      const Command ask{.argv = {*m_tools.gdbserver, "--version"}, .environment = m_own};
      const CommandResult banner = co_await capture(ask, "", 30s);
      if (cuda_gdb_release(banner.out) == wanted) {
        co_return;
      }
    }
    std::vector<Toolkit> toolkits = best_toolkits();
    const auto others = std::ranges::stable_partition(toolkits, [&](const Toolkit& toolkit) {
      return release_of(toolkit).without_patch() == wanted;
    });
    if (has_cudas) {
      toolkits.erase(others.begin(), others.end());
    }
    const Look look = [this](const Environment& variables) {
      const auto found = find_gdbserver(variables);
      m_tools.gdbserver = is_cudas(found) ? found : m_tools.gdbserver;
      return is_cudas(found);
    };
    co_await look_in(std::move(toolkits), look);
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

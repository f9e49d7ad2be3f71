#include "agent/runner/environment_fit.hpp"

#include "agent/runner/node_environment.hpp"
#include "agent/runner/node_facts.hpp"
#include "common/fit/build_flags.hpp"
#include "common/fit/lists.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

constexpr size_t k_most_known = 32;

bool is_same(const Toolkit& left, const Toolkit& right) {
  return left.module == right.module && left.path == right.path;
}

class Fitter {
 public:
  Fitter(const StartJob& order, AllocationGpus& gpus)
      : m_order(order), m_spec(order.spec), m_gpus(gpus), m_environment(order) {}

  Task<FittedEnvironment> run(Purpose purpose) {
    co_await m_environment.log_in();
    co_await learn_software();
    m_named_toolkit = co_await m_environment.load_named_modules();
    if (m_named_toolkit) {
      note_contents(*m_named_toolkit);
    } else {
      m_environment.note_contents(m_at_hand);
    }
    co_await take_gpus();
    if (m_at_hand.forward_compatible == true && !names_libraries(m_spec.modules, m_spec.env)) {
      m_result.node.driver.reset();  // The user's profile puts it aside for every job.
    }
    if (m_spec.probe && !m_named_toolkit) {
      co_await try_every_toolkit();
    }
    if (purpose == Purpose::build) {
      co_await load_compiler();
    } else if (m_spec.needs) {
      m_result.fit = co_await load_best_toolkit();
    }
    m_result.variables = m_environment.variables();
    lay_over(m_result.variables, m_gpu_variables);
    m_result.limits = m_environment.limits();
    add_profilers(m_result.node, m_result.variables);
    m_result.started.modules = m_environment.modules();
    m_result.started.toolkit = m_environment.toolkit_name();
    m_result.tools = co_await find_tools(m_order, m_environment, m_result.node);
    co_return std::move(m_result);
  }

 private:
  Task<> learn_software() {
    m_result.node = basic_node_facts();
    if (m_order.learn) {
      add_software_facts(m_result.node, m_environment.variables());
      m_result.node.toolkits = co_await m_environment.list_toolkits();
    }
    if (!m_order.launch_wrapper.empty()) {
      // The program will see a container's files, not these.
      m_result.node.libraries = Strings();
      m_result.node.toolkits.clear();
    }
  }

  Task<> take_gpus() {
    const Environment variables = m_environment.variables();
    m_gpu_variables = co_await m_gpus.variables_for(m_order, variables);
    if (const auto visible = m_gpu_variables.find("CUDA_VISIBLE_DEVICES");
        visible != m_gpu_variables.end()) {
      m_result.started.visible_gpus = visible->second;
    }
    if (m_order.learn && m_spec.resources.gpus > 0) {
      add_gpu_facts(m_result.node, co_await m_gpus.devices(), m_result.started.visible_gpus);
    }
    if (m_result.node.gpus.size() == 1) {
      m_result.started.gpu_model = m_result.node.gpus[0].name;
    }
  }

  void note_contents(const Toolkit& toolkit) {
    std::ranges::replace_if(m_result.node.toolkits, std::bind_front(is_same, toolkit), toolkit);
  }

  /// One that does not load is no longer counted among the node's.
  Task<bool> use(Toolkit toolkit) {
    const bool loaded = co_await m_environment.use(toolkit);
    if (loaded) {
      note_contents(toolkit);
    } else {
      std::erase_if(m_result.node.toolkits, std::bind_front(is_same, toolkit));
    }
    co_return loaded;
  }

  Task<> try_every_toolkit() {
    const std::vector<Toolkit> toolkits = m_result.node.toolkits;
    for (const Toolkit& toolkit : toolkits) {
      co_await use(toolkit);
      add_profilers(m_result.node, m_environment.variables());
    }
    co_await m_environment.use_no_toolkit();
    note_missing_profilers(m_result.node);
  }

  Fit check() const {
    NodeFacts node = m_result.node;
    if (m_named_toolkit) {
      node.toolkits = {*m_named_toolkit};
    } else if (m_at_hand.libraries && node.libraries) {
      // Modules such as nvhpc and cuda-compat are no toolkits by name, yet bring parts of one.
      add_new(*node.libraries, *m_at_hand.libraries);
      if (m_at_hand.forward_compatible == true) {
        node.driver.reset();
        node.driver_cuda.reset();
      }
    }
    const ProgramNeeds& needs = *m_spec.needs;
    return check_fit(needs.facts, needs.libraries, node,
                     {.program_name = needs.name,
                      .nvcc = needs.nvcc,
                      .wants_gpu = m_spec.resources.gpus > 0,
                      .local = m_order.local});
  }

  /// What a toolkit holds is known only once it is loaded, and may change which is best.
  Task<Fit> load_best_toolkit() {
    Fit fit = check();
    std::optional<Toolkit> loaded;
    while (!m_named_toolkit && !fit.toolkits.empty() &&
           !(loaded && is_same(*loaded, fit.toolkits[0]))) {
      const Toolkit best = fit.toolkits[0];
      const bool usable = co_await use(best);
      loaded = usable ? std::optional(best) : std::nullopt;
      fit = check();
    }
    if (!m_named_toolkit && fit.toolkits.empty()) {
      co_await m_environment.use_no_toolkit();
    }
    co_return fit;
  }

  Task<> load_compiler() {
    if (m_result.node.has_gpu == false) {
      m_result.fit = check_fit({.cuda_runtime = CudaRuntime::linked_in}, {}, m_result.node,
                               {.program_name = m_spec.program, .local = m_order.local});
      co_return;
    }
    const std::vector<Toolkit> candidates =
        m_named_toolkit ? std::vector<Toolkit>() : toolkits_for_building(m_result.node);
    for (const Toolkit& candidate : candidates) {
      const bool usable = co_await use(candidate);
      if (usable && has_nvcc()) {
        break;
      }
    }
    if (!has_nvcc()) {
      m_result.fit.problems = {formatted(
          "{} has no nvcc that suits its GPU and driver; name one with --module or the site's "
          "cuda_paths, or install a toolkit here (see 'gpurun flags')",
          host_name())};
    }
  }

  bool has_nvcc() const {
    return !m_order.launch_wrapper.empty() ||
           find_program("nvcc", variable(m_environment.variables(), "PATH").value_or(""));
  }

  const StartJob& m_order;
  const JobSpec& m_spec;
  AllocationGpus& m_gpus;
  NodeEnvironment m_environment;
  std::optional<Toolkit> m_named_toolkit;
  /// What the job's environment holds, if no toolkit is named.
  Toolkit m_at_hand;
  Environment m_gpu_variables;
  FittedEnvironment m_result;
};

/// All of an order that its environment depends on.
std::string key_of(const StartJob& order, Purpose purpose) {
  const JobSpec& spec = order.spec;
  StartJob essence{.spec = {.program = purpose == Purpose::build ? spec.program : "",
                            .needs = purpose == Purpose::build ? std::nullopt : spec.needs,
                            .probe = spec.probe,
                            .env = spec.env,
                            .modules = spec.modules,
                            .resources = {.gpus = spec.resources.gpus}},
                   .shell = order.shell,
                   .setup = order.setup,
                   .cuda_paths = order.cuda_paths,
                   .launch_wrapper = order.launch_wrapper,
                   .learn = order.learn};
  if (spec.profile) {
    essence.spec.profile = {.tool = spec.profile->tool, .args = spec.profile->args};
  }
  if (spec.debug) {
    essence.spec.debug = {.cuda = spec.debug->cuda};
  }
  if (essence.spec.needs) {
    essence.spec.needs->programs.clear();
    for (Library& library : essence.spec.needs->libraries) {
      library.blob = library.blob ? std::optional(Blob()) : std::nullopt;
      library.companions.clear();
    }
  }
  return to_json(essence);
}

}  // namespace

Task<std::pair<FittedEnvironment, bool>> Environments::fit(const StartJob& order, Purpose purpose) {
  const std::string key = key_of(order, purpose);
  if (const auto known = m_known.find(key); known != m_known.end()) {
    co_return std::pair(known->second, false);
  }
  Fitter fitter(order, m_gpus);
  FittedEnvironment fitted = co_await fitter.run(purpose);
  if (m_known.size() >= k_most_known) {
    m_known.clear();
  }
  m_known[key] = fitted;
  co_return std::pair(std::move(fitted), true);
}

}  // namespace gpurun

#include "agent/runner/job_setup.hpp"

#include "agent/runner/library_setup.hpp"
#include "agent/runner/node_environment.hpp"
#include "agent/runner/node_facts.hpp"
#include "common/fit/build_flags.hpp"
#include "common/fit/fit.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

bool is_same(const Toolkit& left, const Toolkit& right) {
  return left.module == right.module && left.path == right.path;
}

class Setup {
 public:
  Setup(const StartJob& order, const AllocationFolder& allocation, Path job_folder)
      : m_order(order),
        m_spec(order.spec),
        m_allocation(allocation),
        m_folder(std::move(job_folder)),
        m_environment(order) {}

  Task<JobSetup> run() {
    co_await m_environment.log_in();
    co_await learn_software();
    m_named_toolkit = co_await m_environment.load_named_modules();
    if (m_named_toolkit) {
      note_contents(*m_named_toolkit);
    }
    co_await take_gpus();
    if (m_spec.probe && !m_named_toolkit) {
      co_await try_every_toolkit();
    }
    if (m_spec.needs) {
      co_await fit_program();
    }
    if (m_spec.build && (!m_spec.needs || !m_result.problems.empty())) {
      co_await fit_build();
    }
    add_profilers(m_result.node, m_environment.variables());
    m_result.environment = job_variables();
    m_result.started.modules = m_environment.modules();
    m_result.started.toolkit = m_environment.toolkit_name();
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
    const Environment from_scheduler = current_environment();
    const Environment variables = m_environment.variables();
    NvidiaSmi nvidia_smi(variables);
    GpuChoice choice = co_await choose_gpus(m_spec.resources.gpus.value_or(0), m_order.gpu_owner,
                                            from_scheduler, variables, nvidia_smi);
    m_gpu_variables = choice.variables;
    m_result.gpu_reservations = std::move(choice.reservations);
    if (const auto visible = m_gpu_variables.find("CUDA_VISIBLE_DEVICES");
        visible != m_gpu_variables.end()) {
      m_result.started.visible_gpus = visible->second;
    }
    if (m_order.learn && m_spec.resources.gpus > 0) {
      add_gpu_facts(m_result.node, co_await nvidia_smi.devices(), m_result.started.visible_gpus);
    }
    if (m_result.node.gpus.size() == 1) {
      m_result.started.gpu_model = m_result.node.gpus[0].name;
    }
  }

  Environment job_variables() const {
    Environment variables = m_environment.variables();
    lay_over(variables, m_gpu_variables);
    variables["PWD"] = m_folder;
    if (!m_spec.terminal.type.empty() && !m_spec.env.contains("TERM")) {
      variables["TERM"] = m_spec.terminal.type;
    }
    return variables;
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
  }

  Fit check() const {
    NodeFacts node = m_result.node;
    if (m_named_toolkit) {
      node.toolkits = {*m_named_toolkit};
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

  Task<> fit_program() {
    const Fit fit = co_await load_best_toolkit();
    const FitCheck strictness = m_spec.needs->check;
    Strings problems = fit.problems;
    if (problems.empty() || strictness != FitCheck::strict) {
      const LibrarySetup libraries =
          set_up_libraries(m_order, m_allocation, m_folder, job_variables(), fit.ship);
      m_result.started.shipped = libraries.shipped;
      m_result.wanted_libraries = libraries.wanted;
      append(problems, libraries.problems);
    }
    m_result.started.notes = fit.notes;
    if (strictness == FitCheck::strict || !m_result.wanted_libraries.empty()) {
      m_result.problems = problems;
    } else if (strictness == FitCheck::advisory) {
      append(m_result.started.notes, problems);
    }
  }

  Task<> fit_build() {
    if (m_result.node.has_gpu == false) {
      if (m_result.problems.empty()) {
        m_result.problems = check_fit({.cuda_runtime = CudaRuntime::linked_in}, {}, m_result.node,
                                      {.program_name = m_spec.program, .local = m_order.local})
                                .problems;
      }
      co_return;
    }
    const std::vector<NodeBuild> candidates =
        m_named_toolkit ? std::vector<NodeBuild>() : toolkits_for_building(m_result.node);
    for (const NodeBuild& candidate : candidates) {
      const bool usable = co_await use(candidate.toolkit);
      if (usable && has_nvcc()) {
        break;
      }
    }
    if (has_nvcc()) {
      m_result.needs_build = true;
      m_result.problems.clear();
      m_result.wanted_libraries.clear();
      m_result.started.notes.clear();
      m_result.started.shipped.clear();
    } else {
      m_result.problems.push_back(
          formatted("{} has no nvcc that suits its GPU and driver; name one with --module or the "
                    "site's cuda_paths, "
                    "or install a toolkit here (see 'gpurun flags')",
                    host_name()));
    }
  }

  bool has_nvcc() const {
    return !m_order.launch_wrapper.empty() ||
           find_program("nvcc", variable(m_environment.variables(), "PATH").value_or(""));
  }

  const StartJob& m_order;
  const JobSpec& m_spec;
  const AllocationFolder& m_allocation;
  Path m_folder;
  NodeEnvironment m_environment;
  std::optional<Toolkit> m_named_toolkit;
  Environment m_gpu_variables;
  JobSetup m_result;
};

}  // namespace

Task<JobSetup> set_up_job(const StartJob& order, const AllocationFolder& allocation,
                          Path job_folder) {
  Setup setup(order, allocation, std::move(job_folder));
  co_return co_await setup.run();
}

}  // namespace gpurun

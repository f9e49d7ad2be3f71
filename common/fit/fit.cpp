#include "common/fit/fit.hpp"

#include <algorithm>

#include "common/fit/advice.hpp"
#include "common/fit/device_code.hpp"
#include "common/fit/gpu_names.hpp"
#include "common/fit/lists.hpp"
#include "common/fit/nvidia.hpp"
#include "common/fit/toolkits.hpp"

namespace gpurun {
namespace {

/// A part of the program that needs a driver for some CUDA release.
struct Runtime {
  std::string name;
  Version cuda;
};

std::vector<Runtime> runtimes_of(const ProgramFacts& program,
                                 const std::vector<Library>& libraries) {
  std::vector<Runtime> runtimes;
  const auto version = version_of(program.cuda_version);
  if (version && program.cuda_runtime != CudaRuntime::none) {
    runtimes.push_back({formatted("the CUDA {} runtime", *program.cuda_version), *version});
  }
  for (const auto& library : libraries) {
    if (const auto releases = releases_with(library.soname); releases && releases->needs_driver) {
      runtimes.push_back({library.soname, releases->first});
    }
  }
  return runtimes;
}

std::string name_of(const Toolkit& toolkit) {
  return toolkit.module.value_or(toolkit.path.value_or("CUDA " + toolkit.version));
}

class Check {
 public:
  Check(const ProgramFacts& program, const std::vector<Library>& libraries, const NodeFacts& node,
        const FitContext& context)
      : m_program(program),
        m_libraries(libraries),
        m_node(node),
        m_context(context),
        m_runtimes(runtimes_of(program, libraries)),
        m_needs(toolkit_needs(program, libraries, node)),
        m_driver(driver_cuda(node)) {}

  Fit run() && {
    if (check_architecture()) {
      check_glibc();
    }
    m_fit.toolkits = useful_toolkits(m_node.toolkits, m_needs, m_driver);
    if (uses_cuda() && check_gpu_present()) {
      lift_driver();
      check_runtimes();
      check_device_code();
    }
    check_libraries();
    return std::move(m_fit);
  }

 private:
  const std::string& name() const { return m_context.program_name; }
  std::string_view machine() const { return m_context.local ? "this machine" : "the node"; }
  std::string advice() const { return rebuild_advice(m_program, m_node, m_context); }

  std::string describe_driver() const {
    return formatted("{}'s driver {}supports CUDA up to {}", machine(),
                     m_node.driver ? *m_node.driver + " " : "",
                     format_version(*driver_cuda(m_node)));
  }

  bool uses_cuda() const {
    return m_program.cuda_runtime != CudaRuntime::none || m_program.driver_api ||
           !m_program.fat_binaries.empty() || !m_runtimes.empty();
  }

  bool check_architecture() {
    const auto& built_for = m_program.architecture;
    if (!m_node.architecture || built_for.empty()) {
      m_fit.doubtful = true;
    } else if (built_for != m_node.architecture) {
      m_fit.problems.push_back(formatted("{} is built for {}, and {} is {}; {}", name(), built_for,
                                         machine(), *m_node.architecture, k_source_route));
      return false;
    }
    return true;
  }

  void check_glibc() {
    const auto has = version_of(m_node.glibc);
    const bool loader_travels = std::ranges::any_of(m_libraries, [](const Library& library) {
      return library.kind == LibraryKind::loader && library.blob;
    });
    if (m_program.interpreter && has && version_of(m_program.glibc) > has && !loader_travels) {
      m_fit.problems.push_back(formatted(
          "{} needs glibc {}, {} has {}, and there is no copy of its loader {} to send along; {}",
          name(), *m_program.glibc, machine(), *m_node.glibc, *m_program.interpreter,
          k_source_route));
    }
  }

  bool check_gpu_present() {
    constexpr std::string_view k_effect =
        "its CUDA calls would fail, and a program that does not "
        "check them prints wrong results";
    if (!m_context.wants_gpu) {
      m_fit.notes.push_back(
          formatted("{} uses CUDA, and no GPU was asked for: {}", name(), k_effect));
      return false;
    }
    if (m_node.has_gpu == false) {
      m_fit.problems.push_back(formatted(
          "{} uses CUDA, and {} has no NVIDIA GPU: {}; {}", name(), machine(), k_effect,
          m_context.local ? "add a cluster with `gpurun site add`, or choose one with --site"
                          : "choose a GPU partition with --partition"));
      return false;
    }
    return true;
  }

  /// One for each fat binary.
  std::vector<Route> routes_to(const GpuModel& gpu) const {
    const auto capability = capability_of(gpu);
    std::vector<Route> routes;
    routes.reserve(m_program.fat_binaries.size());
    for (const auto& code : m_program.fat_binaries) {
      routes.push_back(route_to(code, capability));
    }
    return routes;
  }

  /// With a driver that does not know this CUDA release, the program is certain to fail.
  Version driver_needed() const {
    std::optional<Version> for_code;
    for (const auto& gpu : m_node.gpus) {
      for (const auto& route : routes_to(gpu)) {
        const Version needed = route.driver_cuda.value_or(Version{});
        if (route.kind != Route::Kind::none) {
          for_code = std::min(for_code.value_or(needed), needed);
        }
      }
    }
    Version needed = for_code.value_or(Version{});
    for (const auto& runtime : m_runtimes) {
      if (runtime.cuda <= k_end_of_tables) {
        needed = std::max(needed, driver_cuda_needed(runtime.cuda));
      }
    }
    return needed;
  }

  /// If the driver is too old, goes on with the libcuda that a module may bring in its place.
  void lift_driver() {
    const Version needed = driver_needed();
    if (!m_driver || *m_driver >= needed) {
      return;
    }
    auto lifting = lifting_toolkits(m_node.toolkits, m_needs, needed);
    if (!lifting.empty() && lifting.front().forward_compatible == true) {
      m_fit.notes.push_back(formatted("{}, so {} uses the forward-compatibility libcuda of {}",
                                      describe_driver(), name(), name_of(lifting.front())));
    } else if (!lifting.empty() || m_context.named_modules) {
      m_fit.doubtful = true;
      m_fit.notes.push_back(formatted(
          "{} needs CUDA {}, and {}: it will run only if {} brings a forward-compatibility libcuda",
          name(), format_version(needed), describe_driver(),
          lifting.empty() ? "a module" : name_of(lifting.front())));
    } else {
      return;
    }
    m_driver = lifting.empty() ? std::nullopt : parse_version(lifting.front().version);
    m_fit.toolkits = std::move(lifting);
  }

  void check_runtimes() {
    Strings unmet;
    Version newest;
    for (const auto& runtime : m_runtimes) {
      newest = std::max(newest, runtime.cuda);
      if (!driver_may_run(m_driver, runtime.cuda)) {
        unmet.push_back(runtime.name);
      }
    }
    m_fit.doubtful |= !m_driver || m_runtimes.empty() || newest > k_end_of_tables;
    if (!unmet.empty()) {
      const auto branch = first_driver_branch(driver_cuda_needed(newest));
      m_fit.problems.push_back(formatted(
          "{} needs {} for {}, and {}; {}", name(),
          branch ? formatted("driver {} or newer", *branch) : std::string("a newer driver"),
          join(unmet, ", "), describe_driver(), advice()));
      // Its PTX is too new as well, but that is the same fault with the same fix.
      m_driver.reset();
    }
  }

  void check_device_code() {
    if (m_program.fat_binaries.empty()) {
      return;
    }
    Strings failures;
    for (const auto& gpu : m_node.gpus) {
      if (auto failure = check_device_code_on(gpu)) {
        failures.push_back(std::move(*failure));
      }
    }
    // The job may be given any of the node's models.
    const bool certain = !failures.empty() && failures.size() == m_node.gpus.size();
    m_fit.doubtful |= m_node.gpus.empty() || (!failures.empty() && !certain);
    for (const auto& failure : failures) {
      (certain ? m_fit.problems : m_fit.notes).push_back(failure + "; " + advice());
    }
  }

  /// Says why, if no kernel can run.
  std::optional<std::string> check_device_code_on(const GpuModel& gpu) {
    size_t closed = 0;
    bool jit = false;
    std::optional<Version> ptx_needs;
    for (const auto& route : routes_to(gpu)) {
      if (route.is_closed(m_driver)) {
        ++closed;
        ptx_needs = std::max(ptx_needs, route.driver_cuda);
      } else {
        jit |= route.kind == Route::Kind::jit;
        m_fit.doubtful |= route.kind == Route::Kind::unknown ||
                          (route.kind == Route::Kind::jit && !route.driver_cuda);
      }
    }
    if (closed == 0 && !jit) {
      return std::nullopt;
    }

    const auto device = formatted("the {} (sm_{})", gpu.name, target_number(*capability_of(gpu)));
    Strings held = m_program.sass;
    add_new(held, m_program.ptx);
    const auto lack =
        formatted("{} holds {} and no machine code for {}", name(), join(held, ", "), device);
    if (closed == m_program.fat_binaries.size()) {
      return ptx_needs ? formatted("{}; its PTX needs CUDA {}, and {}", lack,
                                   format_version(*ptx_needs), describe_driver())
                       : lack + ", nor PTX that suits it";
    }
    if (closed > 0) {
      m_fit.doubtful = true;
      m_fit.notes.push_back(formatted(
          "some kernels of {} have no code that runs on {}, and fail if launched", name(), device));
    } else {
      m_fit.notes.push_back(lack + ": it relies on the driver to compile its PTX (JIT)");
    }
    m_fit.jit |= jit;
    return std::nullopt;
  }

  Answer node_supplies(const Library& library) const {
    if (m_context.named_modules || (m_node.toolkits.empty() && !m_node.libraries)) {
      return Answer::maybe;
    }
    return m_fit.toolkits.empty() ? Answer::no : supplies(m_fit.toolkits.front(), library, m_needs);
  }

  void check_libraries() {
    Strings missing;
    for (const auto& library : m_needs.libraries) {
      const Answer answer = node_supplies(library);
      if (answer == Answer::yes) {
        continue;
      }
      (answer == Answer::no ? m_fit.ship : m_fit.maybe_ship).push_back(library.soname);
      if (library.blob) {
        continue;
      }
      if (answer == Answer::no && m_node.libraries) {
        missing.push_back(library.soname);
      } else {
        m_fit.doubtful = true;
      }
    }
    if (!missing.empty()) {
      m_fit.problems.push_back(formatted(
          "{} needs {}, which no usable toolkit on {} has and of which there is no copy to send "
          "along; set LD_LIBRARY_PATH to a folder with a copy, or {}",
          name(), join(missing, ", "), machine(), k_source_route));
    }
  }

  const ProgramFacts& m_program;
  const std::vector<Library>& m_libraries;
  const NodeFacts& m_node;
  const FitContext& m_context;
  std::vector<Runtime> m_runtimes;
  ToolkitNeeds m_needs;
  /// The newest CUDA release that the program's libcuda knows.
  std::optional<Version> m_driver;
  Fit m_fit;
};

}  // namespace

bool names_libraries(const Strings& modules, const Environment& variables) {
  return !modules.empty() || variables.contains("LD_LIBRARY_PATH");
}

Fit check_fit(const ProgramFacts& program, const std::vector<Library>& libraries,
              const NodeFacts& node, const FitContext& context) {
  return Check(program, libraries, node, context).run();
}

}  // namespace gpurun

// doctor: tries each step from this machine to a kernel on a GPU, and stops at the first failure.
#include "client/console.hpp"
#include "client/local_build.hpp"
#include "client/node_report.hpp"
#include "client/packer.hpp"
#include "client/probe.hpp"
#include "client/prompter.hpp"
#include "client/settings.hpp"
#include "client/submission.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

enum class Health { ok, note, failed };
BOOST_DESCRIBE_ENUM(Health, ok, note, failed)

struct Finding {
  std::string step;
  Health health = Health::ok;
  std::string detail;
};
BOOST_DESCRIBE_STRUCT(Finding, (), (step, health, detail))

class Doctor {
 public:
  explicit Doctor(const Invocation& invocation)
      : m_invocation(invocation), m_request(invocation.job) {}

  Task<int> run() {
    using Step = Task<Finding> (Doctor::*)();
    const std::vector<std::pair<const char*, Step>> steps = {
        {"toolkit", &Doctor::check_toolkit}, {"settings", &Doctor::check_settings},
        {"gateway", &Doctor::check_gateway}, {"site", &Doctor::check_site},
        {"login", &Doctor::check_login},     {"scheduler", &Doctor::check_scheduler},
        {"node", &Doctor::check_node},       {"compiler", &Doctor::check_compiler},
        {"device", &Doctor::check_device}};
    std::vector<Finding> findings;
    for (const auto& [name, step] : steps) {
      Finding finding;
      try {
        auto check = (this->*step)();
        finding = co_await std::move(check);
      } catch (const std::exception& error) {
        finding = {.health = Health::failed, .detail = error.what()};
      }
      finding.step = name;
      findings.push_back(finding);
      if (!m_invocation.json) {
        console().print(
            formatted("{:<7}{:<11}{}\n", name_of(finding.health), name,
                      replace_all(printable(finding.detail), "\n", "\n" + std::string(18, ' '))));
      }
      if (finding.health == Health::failed) {
        break;
      }
    }
    console().report(m_invocation.json, findings, "");
    co_return findings.back().health == Health::failed ? k_exit_own_failure : 0;
  }

 private:
  static Finding fine(std::string detail) { return {.detail = std::move(detail)}; }
  static Finding noted(std::string detail) {
    return {.health = Health::note, .detail = std::move(detail)};
  }

  Task<Finding> check_toolkit() {
    m_nvcc = co_await find_local_nvcc();
    co_return m_nvcc
        ? fine(formatted("nvcc {} at {}", format_version(m_nvcc->version), m_nvcc->path))
        : noted(
              "no nvcc on your PATH (is /usr/local/cuda/bin on it?); .cu files are compiled on the "
              "node");
  }

  Task<Finding> check_settings() {
    apply_defaults(m_request, load_settings(m_gateway.home(), current_folder()));
    co_return fine(formatted("in {}", m_gateway.home().config));
  }

  Task<Finding> check_gateway() {
    const auto status = co_await m_gateway.get<GatewayStatus>("/v1/gateway");
    if (status.user) {
      co_return fine(formatted("{}, version {}, as {}", status.url, status.version, *status.user));
    }
    if (status.version != GPURUN_VERSION) {
      fail(Problem::conflict, "it is version {}, and this command {}; run 'gpurun gateway stop'",
           status.version, GPURUN_VERSION);
    }
    co_return fine(formatted("process {}, log in {}", status.pid, status.log_file));
  }

  Task<Finding> check_site() {
    m_request.site = co_await site_or_default(m_gateway, m_request.site);
    const auto site = co_await m_gateway.get<SiteInfo>(site_path(*m_request.site));
    co_return fine(formatted("{}, at {}", site.name, site.settings.ssh.value_or("this machine")));
  }

  Task<Finding> check_login() {
    Prompter prompter;
    co_await prompter.start(m_gateway);
    co_await m_gateway.request("POST", site_path(*m_request.site) + "/login", "");
    co_return fine("the agent runs, and its work folder is writable");
  }

  Task<Finding> check_scheduler() {
    const std::string reply =
        co_await m_gateway.request("POST", site_path(*m_request.site) + "/survey", "");
    const auto site = from_json<SiteInfo>(reply);
    co_return fine(site.settings.scheduler == SchedulerKind::local
                       ? "none: jobs start at once"
                       : formatted("{} answers", name_of(site.settings.scheduler.value())));
  }

  Task<Finding> check_node() {
    // One kind shows whether the way is open, and the wait for all could be long.
    const NodeList known = co_await nodes_for(m_gateway, m_request);
    m_request.resources.partition = known.kinds.at(0).partition;
    m_request.resources.gpu_type = known.kinds.at(0).gpu_type;
    m_kinds = (co_await probe_nodes(m_gateway, m_request)).kinds;
    const auto newest = std::ranges::max_element(m_kinds, {}, &NodeKind::learnt_at);
    const NodeFacts node = newest->seen.empty() ? NodeFacts() : newest->seen.front();
    if (node.has_gpu == false) {
      fail(Problem::refused, "{} has no NVIDIA GPU; {}", node.host,
           m_request.site == k_local_site
               ? "add a cluster with 'gpurun site add NAME --ssh USER@HOST'"
               : "set a GPU partition in the site's file, or give --partition");
    }
    co_return node.gpus.empty()
        ? noted(formatted("{} ran a job, but nvidia-smi does not list its GPUs", node.host))
        : fine(formatted("{}: {}, driver {}", node.host, describe_gpus(node),
                         describe_driver(node)));
  }

  Task<Finding> check_compiler() {
    const BuildFlags flags = m_nvcc ? nvcc_flags(m_kinds, m_nvcc->compiler()) : BuildFlags();
    if (!flags.obstacles.empty()) {
      co_return noted(formatted(
          "programs built here will not run there: {}; submit .cu files, or see 'gpurun flags'",
          join(flags.obstacles, "; ")));
    }
    co_return fine(m_nvcc ? "build with: nvcc " + join(flags.flags, " ") : "the node's");
  }

  Task<Finding> check_device() {
    JobSpec spec = m_request;
    spec.program = installation() / "share/gpurun/examples/device_query.cu";
    spec.resources.gpus = 1;
    spec.resources.time = 10min;
    spec.attachment = Attachment::bound;
    Package package(m_gateway.home());
    const PackOptions alone{.bare = true};
    co_await pack_job(spec, alone, m_gateway, package);
    const Job accepted = co_await submit_job(m_gateway, spec, package);
    const Job job = co_await await_own_job(m_gateway, accepted.id);
    const std::string output = co_await m_gateway.request("GET", job_path(job.id) + "/output", "");
    co_await m_gateway.request("DELETE", job_path(job.id), "");
    if (job.state != JobState::succeeded) {
      fail(Problem::refused, "a test kernel did not run ({}){}{}", job.reason,
           output.empty() ? "" : ":\n", last_lines(output, 5));
    }
    co_return fine(last_lines(output, 1));
  }

  const Invocation& m_invocation;
  JobSpec m_request;
  GatewayClient m_gateway;
  std::optional<LocalNvcc> m_nvcc;
  std::vector<NodeKind> m_kinds;
};

}  // namespace

Task<int> doctor_command(const Invocation& invocation) {
  Doctor doctor(invocation);
  co_return co_await doctor.run();
}

}  // namespace gpurun

#include "server/jobs/plan.hpp"

#include "common/fit/profilers.hpp"
#include "common/system.hpp"
#include "server/jobs/hold_choice.hpp"
#include "server/scheduler/batch_script.hpp"

namespace gpurun {
namespace {

Resources effective_resources(const Resources& wanted, const SiteSettings& site) {
  Resources resources = with_defaults(wanted, site);
  const int gpus = resources.gpus.value_or(1);
  Resources last_resort{.gpus = gpus, .time = k_default_time_limit};
  if (site.cpus_per_gpu && gpus > 0) {
    last_resort.cpus = *site.cpus_per_gpu * gpus;
  }
  if (site.mem_per_gpu && gpus > 0) {
    last_resort.mem = {site.mem_per_gpu->bytes * gpus};
  }
  return with_defaults(resources, last_resort);
}

Strings named_modules(const JobSpec& spec, const SiteSettings& site) {
  return spec.modules.empty() ? site.modules : spec.modules;
}

/// Only the node can tell what a named module or a container brings.
void require_profiler(const JobSpec& spec, const Site& site, const std::vector<NodeKind>& kinds) {
  if (!spec.profile) {
    return;
  }
  const ProfileTool tool = spec.profile->tool;
#ifdef GPURUN_WITHOUT_TRACER
  if (tool == ProfileTool::tracer) {
    fail(Problem::refused, "{}", k_no_tracer);
  }
#endif
  const bool has_own_toolkit =
      std::ranges::any_of(std::array{"PATH", "CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"},
                          [&](const char* name) { return spec.env.contains(name); });
  const bool may_refuse = tool != ProfileTool::tracer && tool != ProfileTool::nvprof &&
                          named_modules(spec, site.settings()).empty() &&
                          site.settings().launch_wrapper.empty() && !has_own_toolkit &&
                          site.name() != k_local_site &&
                          (!spec.needs || spec.needs->check != FitCheck::off);
  if (may_refuse && lack_tool(kinds, tool, wall_clock())) {
    fail(Problem::refused, "{}\nIf the site has changed, run 'gpurun site probe'",
         describe_missing(tool, site.name()));
  }
}

/// `saxpy-12` for job 12: a name that the next job's report will not take.
std::string report_name_of(const JobDetail& job) {
  const std::string program = Path(job.spec.program).filename();
  return formatted("{}-{}", is_word(program, "._-") ? program : "report", job.id);
}

/// True if one of the holds takes the job. If not, the notes say why.
bool assign_to_hold(const JobSpec& spec, const Site& site,
                    const std::vector<const AllocationRecord*>& holds, Plan& plan) {
  Resources& resources = plan.job.resources;
  Strings reasons;
  for (const AllocationRecord* allocation : holds) {
    const HoldRecord& hold = *allocation->hold;
    auto reason = why_outdated(*allocation, site.welcome());
    reason = reason ? reason : why_not_in(*allocation, spec, resources, wall_clock());
    if (reason) {
      reasons.push_back(formatted("hold {} {}", hold.id, *reason));
      continue;
    }
    plan.job.hold = hold.id;
    plan.assignment.learn = true;  // It costs nothing where the runner has the environment ready.
    plan.assignment.allocation = allocation->name;
    resources.partition = allocation->resources.partition;
    resources.gpu_type = allocation->resources.gpu_type;
    resources.time = time_in_hold(*resources.time, false,
                                  time_left(hold, wall_clock()).value_or(hold.terms.time));
    return true;
  }
  if (!reasons.empty()) {
    plan.job.notes.push_back(formatted("it goes to the queue, since {}", join(reasons, ", and ")));
  }
  return false;
}

HoldRecord new_hold(const JobSpec& spec, const Site& site, const NodeCatalog& nodes,
                    Resources& job) {
  Duration time = site.settings().hold_time.value_or(k_default_hold_time);
  time = std::min(time, nodes.time_limit(site.name(), job.partition).value_or(time));
  time = spec.hold->time.value_or(std::max(time, spec.resources.time.value_or(0s)));
  if (spec.resources.time > time) {
    fail(Problem::invalid, "the job's time limit is longer than the hold's; shorten it");
  }
  job.time = std::min(*job.time, time);
  return {.terms = {time, spec.hold->idle, *job.gpus}, .scheduler_args = spec.scheduler_args};
}

void found_allocation(const JobSpec& spec, const Site& site, const NodeCatalog& nodes, Plan& plan) {
  const SiteLayout layout{site.welcome().root};
  AllocationRecord& allocation = plan.allocation.emplace();
  allocation.name = plan.assignment.allocation = plan.assignment.name;
  allocation.site = site.name();
  allocation.folder = layout.allocations() / allocation.name;
  allocation.created_at = wall_clock();
  if (spec.hold) {
    allocation.hold = new_hold(spec, site, nodes, plan.job.resources);
  }
  allocation.resources = plan.job.resources;
  allocation.resources.time = spec.hold ? allocation.hold->terms.time : allocation.resources.time;

  const AllocationRequest request{allocation.name, layout.log_of(allocation.folder),
                                  allocation.resources, spec.scheduler_args};
  allocation.submission = {site.scheduler()->submit_command(request),
                           batch_script(site.welcome(), allocation.folder, site.file_delay(),
                                        site.scheduler()->script_lines())};
  if (spec.now && site.has_scheduler()) {
    // A hold has to outlive the login node, which a launcher does not.
    allocation.launch_command = spec.hold ? Strings() : site.scheduler()->launch_command(request);
    if (allocation.launch_command.empty()) {
      plan.job.notes.emplace_back(
          spec.hold ? "a hold always goes through the queue, even with --now"
                    : "this site has a submit command of its own, so --now goes through the queue");
    }
  }
  plan.assignment.is_founder = true;
  plan.job.command =
      allocation.launch_command.empty() ? allocation.submission.command : allocation.launch_command;
  plan.job.script = allocation.submission.script;
}

}  // namespace

Plan make_plan(const JobSpec& spec, const Site& site, const NodeCatalog& nodes,
               const std::vector<const AllocationRecord*>& holds) {
  if (site.has_scheduler() && spec.env.contains("CUDA_VISIBLE_DEVICES")) {
    fail(Problem::invalid,
         "CUDA_VISIBLE_DEVICES is set to the GPUs that the scheduler grants; leave it out, and use "
         "--gpus or --gpu-type");
  }
  const std::vector<NodeKind> kinds = nodes.kinds(site.name(), site.settings());
  const JobPlacement placement =
      place_job(spec, site.settings(), site.name() == k_local_site, kinds, wall_clock());
  require_profiler(spec, site, allowed_kinds(kinds, placement.place));
  Plan plan{.assignment = {.name = "gpurun-" + random_hex(8),
                           .libraries = placement.ship,
                           .learn = placement.learn || spec.hold || spec.profile || spec.debug},
            .libraries_kept = placement.keep};
  plan.job.site = site.name();
  plan.job.resources = effective_resources(spec.resources, site.settings());
  plan.job.modules = named_modules(spec, site.settings());
  plan.job.libraries = placement.ship;
  if (spec.fresh || spec.probe || !assign_to_hold(spec, site, holds, plan)) {
    plan.job.resources.partition = placement.place.partition;
    plan.job.resources.gpu_type = placement.place.gpu_type;
    append(plan.job.notes, placement.notes);
    found_allocation(spec, site, nodes, plan);
  }
  return plan;
}

StartJob start_order(const JobDetail& job, const Site& site, const AssignmentRecord& assignment) {
  const SiteSettings& settings = site.settings();
  StartJob order{.job = assignment.name,
                 .is_founder = assignment.is_founder,
                 .spec = job.spec,
                 .setup = settings.setup,
                 .cuda_paths = settings.cuda_paths,
                 .launch_wrapper = job.spec.probe ? Strings() : settings.launch_wrapper,
                 .gpu_owner = site.has_scheduler() ? GpuOwner::scheduler : GpuOwner::user,
                 .local = site.name() == k_local_site,
                 .libraries = assignment.libraries,
                 .ship_glibc = settings.ship_glibc.value_or(false),
                 .learn = assignment.learn,
                 .time_is_stated = job.spec.resources.time.has_value(),
                 .report_name = report_name_of(job)};
  order.max_output = settings.max_output.value_or(k_default_max_output);
  order.spec.resources = job.resources;
  order.spec.modules = named_modules(job.spec, settings);
  order.spec.env.insert(settings.env.begin(), settings.env.end());
  // On the user's own machine, a login shell is only a delay unless there is something to load.
  if (!order.local || !order.setup.empty() || !order.spec.modules.empty()) {
    order.shell = site.welcome().shell;
  }
  return order;
}

}  // namespace gpurun

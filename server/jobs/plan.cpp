#include "server/jobs/plan.hpp"

#include "common/system.hpp"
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

}  // namespace

Plan make_plan(const JobSpec& spec, const Site& site, const std::vector<NodeKind>& kinds) {
  if (site.has_scheduler() && spec.env.contains("CUDA_VISIBLE_DEVICES")) {
    fail(Problem::invalid,
         "CUDA_VISIBLE_DEVICES is set to the GPUs that the scheduler grants; leave it out, and use "
         "--gpus or --gpu-type");
  }
  const JobPlacement placement =
      place_job(spec, site.settings(), site.name() == k_local_site, kinds, wall_clock());
  const SiteLayout layout{site.welcome().root};
  const std::string name = "gpurun-" + random_hex(8);
  const Path folder = layout.allocations() / name;

  JobPlan job;
  job.site = site.name();
  job.resources = effective_resources(spec.resources, site.settings());
  job.resources.partition = placement.place.partition;
  job.resources.gpu_type = placement.place.gpu_type;
  job.modules = named_modules(spec, site.settings());
  job.libraries = placement.ship;
  job.notes = placement.notes;
  job.command = site.scheduler()->submit_command(
      {name, layout.log_of(folder), job.resources, spec.scheduler_args});
  job.script = batch_script(site.welcome(), folder, site.file_delay());
  return {job,
          {.name = name,
           .site = site.name(),
           .folder = folder,
           .libraries = placement.ship,
           .learn = placement.learn},
          placement.keep};
}

StartJob start_order(const JobDetail& job, const Site& site, const AllocationRecord& allocation) {
  const SiteSettings& settings = site.settings();
  StartJob order{.job = allocation.name,
                 .spec = job.spec,
                 .setup = settings.setup,
                 .cuda_paths = settings.cuda_paths,
                 .launch_wrapper = job.spec.probe ? Strings() : settings.launch_wrapper,
                 .gpu_owner = site.has_scheduler() ? GpuOwner::scheduler : GpuOwner::user,
                 .local = site.name() == k_local_site,
                 .libraries = allocation.libraries,
                 .ship_glibc = settings.ship_glibc.value_or(false),
                 .learn = allocation.learn};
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

#include "server/jobs/plan.hpp"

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

}  // namespace

Path allocation_folder(const Site& site, const std::string& name) {
  return SiteLayout{site.welcome().root}.allocations() / name;
}

JobPlan plan_job(const JobSpec& spec, const Site& site, const std::string& name) {
  if (site.has_scheduler() && spec.env.contains("CUDA_VISIBLE_DEVICES")) {
    fail(Problem::invalid,
         "CUDA_VISIBLE_DEVICES is set to the GPUs that the scheduler grants; leave it out, and use "
         "--gpus or --gpu-type");
  }
  JobPlan plan;
  plan.site = site.name();
  plan.resources = effective_resources(spec.resources, site.settings());
  plan.modules = spec.modules.empty() ? site.settings().modules : spec.modules;
  const Path folder = allocation_folder(site, name);
  plan.command = site.scheduler()->submit_command(
      {name, SiteLayout::around(folder).log_of(folder), plan.resources, spec.scheduler_args});
  plan.script = batch_script(site.welcome(), folder, site.file_delay());
  return plan;
}

StartJob start_order(const JobDetail& job, const Site& site, const std::string& name) {
  StartJob order{.job = name,
                 .spec = job.spec,
                 .setup = site.settings().setup,
                 .gpu_owner = site.has_scheduler() ? GpuOwner::scheduler : GpuOwner::user};
  order.spec.resources = job.resources;
  order.spec.modules = job.modules;
  order.spec.env.insert(site.settings().env.begin(), site.settings().env.end());
  // On the user's own machine, a login shell is only a delay unless there is something to load.
  if (site.name() != k_local_site || !order.setup.empty() || !job.modules.empty()) {
    order.shell = site.welcome().shell;
  }
  return order;
}

}  // namespace gpurun

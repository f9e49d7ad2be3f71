#include "server/scheduler/request_template.hpp"

namespace gpurun {
namespace {

uint64_t divide_up(uint64_t total, uint64_t parts) {
  return (total + parts - 1) / parts;
}

Environment placeholders(const Resources& resources) {
  const int gpus = resources.gpus.value();
  const int cpus = resources.cpus.value_or(1);
  const uint64_t mem = divide_up(resources.mem.value_or(ByteSize()).bytes, k_mib);
  return {
      {"gpus", std::to_string(gpus)},
      {"gpu_type", resources.gpu_type.value_or("")},
      {"gpus_per_cpu", std::to_string(gpus / cpus)},
      // Rounded down, so that times the cores it never exceeds the GPUs.
      {"gpu_ratio", formatted("{}.{:03}", gpus / cpus, gpus % cpus * 1000 / cpus)},
      {"cpus", std::to_string(cpus)},
      {"mem", std::to_string(mem)},
      {"mem_per_cpu", std::to_string(divide_up(mem, cpus))},
      {"mem_per_gpu", std::to_string(divide_up(mem, std::max(gpus, 1)))},
      {"days",
       std::to_string(std::chrono::ceil<std::chrono::days>(resources.time.value()).count())},
  };
}

std::string filled(const std::string& pattern, const Resources& resources) {
  const int cpus = resources.cpus.value_or(1);
  if (contains(pattern, "{gpus_per_cpu}") && resources.gpus.value() % cpus != 0) {
    fail(Problem::refused,
         "this site counts GPUs per core, so {} cores would come with at least {} GPUs; make "
         "--gpus a multiple of --cpus",
         cpus, cpus);
  }
  return fill_template(pattern, placeholders(resources));
}

}  // namespace

Strings resource_arguments(const Resources& resources, const SiteSettings& site,
                           const RequestTemplates& defaults) {
  Strings arguments;
  const auto request = [&](std::string_view option, std::string_view setting,
                           const std::optional<Strings>& chosen, const Strings& otherwise) {
    if (chosen.value_or(otherwise).empty()) {
      fail(Problem::refused,
           "this site has no way to ask for {}; leave it out, or set {} in its file", option,
           setting);
    }
    append(arguments, chosen.value_or(otherwise));
  };
  if (resources.gpus > 0 && resources.gpu_type) {
    request("--gpu-type", "gpu_type_request", site.gpu_type_request, defaults.typed_gpus);
  } else if (resources.gpus > 0) {
    append(arguments, site.gpu_request.value_or(defaults.gpus));
  }
  if (resources.cpus > 1) {
    request("--cpus", "cpu_request", site.cpu_request, defaults.cpus);
  }
  if (resources.mem) {
    request("--mem", "mem_request", site.mem_request, defaults.mem);
  }
  append(arguments, site.scheduler_args);
  Resources as_named = resources;
  if (const auto name = site.gpu_type_names.find(resources.gpu_type.value_or(""));
      name != site.gpu_type_names.end()) {
    as_named.gpu_type = name->second;
  }
  for (auto& argument : arguments) {
    argument = filled(argument, as_named);
  }
  return arguments;
}

Strings submit_program(const Resources& resources, const SiteSettings& site,
                       const std::string& usual) {
  for (const DescribedNode& node : site.nodes) {
    if (node.partition == resources.partition && !node.submit_command.empty()) {
      return node.submit_command;
    }
  }
  return site.submit_command.empty() ? Strings{usual} : site.submit_command;
}

std::chrono::minutes scheduler_time(const Resources& resources) {
  return std::chrono::ceil<std::chrono::minutes>(resources.time.value());
}

}  // namespace gpurun

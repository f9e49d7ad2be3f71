#include "server/jobs/hold_choice.hpp"

#include "common/fit/fit.hpp"
#include "schema/hold.hpp"

namespace gpurun {
namespace {

std::optional<std::string> lack_of_resources(const AllocationRecord& allocation,
                                             const JobSpec& spec, const Resources& wanted) {
  const Resources& held = allocation.resources;
  const auto differs = [](const std::optional<std::string>& asked,
                          const std::optional<std::string>& given) {
    return asked && asked != given;
  };
  if (wanted.gpus > held.gpus) {
    return "has too few GPUs";
  }
  if (wanted.cpus.value_or(1) > held.cpus.value_or(1)) {
    return "has too few CPUs";
  }
  if (wanted.mem > held.mem) {
    return "was not given that much memory";
  }
  if (differs(wanted.gpu_type, held.gpu_type)) {
    return "was not taken for that GPU type";
  }
  // The site's partition is only a default, which the hold may have been steered away from.
  if (differs(spec.resources.partition, held.partition) || differs(wanted.account, held.account)) {
    return "is in another partition or account";
  }
  if (!spec.scheduler_args.empty() && spec.scheduler_args != allocation.hold->scheduler_args) {
    return "was taken with other scheduler arguments";
  }
  return std::nullopt;
}

}  // namespace

std::optional<Duration> time_left(const HoldRecord& hold, Timestamp now) {
  if (!hold.ends_at) {
    return std::nullopt;
  }
  return std::clamp(std::chrono::ceil<Duration>(*hold.ends_at - now), 0s, hold.terms.time);
}

std::optional<std::string> why_outdated(const AllocationRecord& allocation, const Welcome& site) {
  if (contains(allocation.submission.script, shell_quote(site.agent_prefix))) {
    return std::nullopt;
  }
  return "was taken by another release of gpurun (free its GPU with 'gpurun release')";
}

std::optional<std::string> why_not_in(const AllocationRecord& allocation, const JobSpec& spec,
                                      const Resources& wanted, Timestamp now) {
  const HoldRecord& hold = allocation.hold.value();
  if (auto lack = lack_of_resources(allocation, spec, wanted)) {
    return lack;
  }
  if (!hold.ends_at && spec.attachment == Attachment::detached) {
    return "is still in the queue";  // And only the gateway would know of the job.
  }
  const Duration left = time_left(hold, now).value_or(hold.terms.time);
  if (!time_in_hold(wanted.time.value(), spec.resources.time.has_value(), left) ||
      (spec.hold && spec.hold->time > left)) {
    return formatted("has only {} left", format_duration(left));
  }
  if (spec.needs && spec.needs->check == FitCheck::strict && !spec.build && hold.facts) {
    const FitContext context{.wants_gpu = wanted.gpus > 0,
                             .named_modules = names_libraries(spec.modules, spec.env)};
    if (!check_fit(spec.needs->facts, spec.needs->libraries, *hold.facts, context)
             .problems.empty()) {
      return "is on a node that this program does not fit";
    }
  }
  return std::nullopt;
}

}  // namespace gpurun

#include "common/fit/device_code.hpp"

#include "common/fit/nvidia.hpp"

namespace gpurun {
namespace {

/// Nothing for a target of a form that is not known.
std::optional<bool> runs_on(std::string_view target, Version gpu) {
  const bool is_ptx = target.starts_with("compute_");
  const auto name = target.substr(target.find('_') + 1);
  const auto digits = name.substr(0, name.find_first_not_of("0123456789"));
  const auto number = parse_version(digits);
  if (!number) {
    return std::nullopt;
  }
  const Version built_for{number->major / 10, number->major % 10};
  const bool same_family = gpu.major == built_for.major && gpu >= built_for;

  const auto suffix = name.substr(digits.size());
  if (suffix.empty()) {
    return is_ptx ? gpu >= built_for : same_family;
  }
  if (suffix == "f") {
    return same_family;
  }
  if (suffix == "a") {
    return gpu == built_for;
  }
  return std::nullopt;
}

std::optional<bool> any_runs_on(const Strings& targets, Version gpu) {
  std::optional<bool> answer = false;
  for (const auto& target : targets) {
    const auto runs = runs_on(target, gpu);
    if (runs == true) {
      return true;
    }
    if (!runs) {
      answer.reset();
    }
  }
  return answer;
}

}  // namespace

std::string target_number(Version capability) {
  return formatted("{}{}", capability.major, capability.minor);
}

Route route_to(const FatBinary& code, std::optional<Version> capability) {
  if (!capability || (code.sass.empty() && code.ptx.empty())) {
    return {Route::Kind::unknown};
  }
  const auto sass_runs = any_runs_on(code.sass, *capability);
  const auto ptx_runs = any_runs_on(code.ptx, *capability);
  if (sass_runs == true) {
    return {Route::Kind::machine_code};
  }
  if (!sass_runs || !ptx_runs) {
    return {Route::Kind::unknown};
  }
  if (!*ptx_runs) {
    return {Route::Kind::none};
  }
  const auto isa = version_of(code.ptx_isa);
  return {Route::Kind::jit, isa ? first_cuda_for_ptx(*isa) : std::nullopt};
}

}  // namespace gpurun

#include "common/process_limits.hpp"

#include <sys/resource.h>
#include <sys/stat.h>

#include <array>

namespace gpurun {
namespace {

constexpr std::array k_resources = {RLIMIT_STACK, RLIMIT_CORE, RLIMIT_NOFILE, RLIMIT_MEMLOCK};

}  // namespace

ProcessLimits own_limits() {
  ProcessLimits limits{.umask = umask(S_IRWXG | S_IRWXO)};
  umask(limits.umask);
  for (const auto resource : k_resources) {
    rlimit limit{};
    getrlimit(resource, &limit);
    limits.soft.push_back(static_cast<int64_t>(limit.rlim_cur));
  }
  return limits;
}

ProcessLimits set_own_limits(const ProcessLimits& limits) {
  ProcessLimits before = own_limits();
  umask(limits.umask);
  for (size_t place = 0; const auto resource : k_resources) {
    rlimit limit{};
    getrlimit(resource, &limit);
    limit.rlim_cur = std::min(static_cast<rlim_t>(limits.soft.at(place++)), limit.rlim_max);
    setrlimit(resource, &limit);
  }
  return before;
}

}  // namespace gpurun

// What `ulimit` and `umask` set, and a child inherits.
#pragma once

#include "schema/codec.hpp"

namespace gpurun {

struct ProcessLimits {
  /// The soft limits on stack, core files, open files and locked memory; -1 is unlimited.
  std::vector<int64_t> soft;
  uint32_t umask = 0;
};
BOOST_DESCRIBE_STRUCT(ProcessLimits, (), (soft, umask))

ProcessLimits own_limits();
/// Returns those that it has replaced.
ProcessLimits set_own_limits(const ProcessLimits& limits);

}  // namespace gpurun

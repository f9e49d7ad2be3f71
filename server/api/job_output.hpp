// A job's output so far, for those who do not follow it.
#pragma once

#include "server/api/call.hpp"

namespace gpurun {

Task<> get_output(Call& call);
/// The last match that starts before an offset, whatever the case of its ASCII letters.
Task<> find_in_output(Call& call);

}  // namespace gpurun

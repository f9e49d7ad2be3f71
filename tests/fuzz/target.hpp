// Each fuzz target defines fuzz(). An Error is the right answer to bad input; all else is a bug.
#pragma once

#include <string_view>

namespace gpurun {

void fuzz(std::string_view input);

}  // namespace gpurun

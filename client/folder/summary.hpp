// Says what goes with a job, and what does not.
#pragma once

#include "client/folder/selection.hpp"

namespace gpurun {

/// One line. `why_not` is the reason that the folder as a whole stays, if it does.
std::string summarise(const Selection& selection, const std::optional<std::string>& why_not);

}  // namespace gpurun

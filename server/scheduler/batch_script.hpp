// The script that every scheduler is given. It only starts the runner: schedulers may show scripts
// to other users, so the program, its arguments and its environment stay in the private folder.
#pragma once

#include "schema/link.hpp"

namespace gpurun {

std::string batch_script(const Welcome& site, const Path& allocation, Duration file_delay,
                         std::string_view scheduler_lines);

}  // namespace gpurun

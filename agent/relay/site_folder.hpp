// Sets up the private folder that holds all of gpurun's files at a site.
#pragma once

#include "schema/link.hpp"

namespace gpurun {

/// With `~`, `$NAME` and `${NAME}` replaced; a relative path is below the home folder.
Path expand_work_dir(const std::string& work_dir, const Environment& environment);

/// Makes the folders, and puts this release's agents where the nodes can run them.
Welcome prepare_site_folder(const Hello& hello, const Environment& environment);

}  // namespace gpurun

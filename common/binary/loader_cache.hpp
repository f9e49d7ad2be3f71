// /etc/ld.so.cache, which ldconfig writes.
#pragma once

#include "schema/text.hpp"

namespace gpurun {

/// The paths listed for `soname`, of any architecture, in the loader's order. What is damaged is
/// passed over, as the loader does.
std::vector<Path> look_up_in_loader_cache(std::string_view cache, std::string_view soname);

}  // namespace gpurun

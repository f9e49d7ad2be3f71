// Reports for people.
#pragma once

#include "schema/text.hpp"

namespace gpurun {

/// Rows with aligned columns. Control characters in cells are made harmless.
std::string format_table(const std::vector<Strings>& rows);

}  // namespace gpurun

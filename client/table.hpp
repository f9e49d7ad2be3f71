// Reports for people.
#pragma once

#include "schema/text.hpp"
#include "schema/units.hpp"

namespace gpurun {

/// Rows with aligned columns. Control characters in cells are made harmless.
std::string format_table(const std::vector<Strings>& rows);

/// Rows of a label and a value, without those that have no value.
std::string format_facts(std::vector<Strings> rows);

std::string local_time(Timestamp time);

}  // namespace gpurun

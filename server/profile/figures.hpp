// Figures and names as reports write them; for people, as nvprof does.
#pragma once

#include "schema/text.hpp"

namespace gpurun {

/// Five digits and a unit: `480ns`, `3.7051ms`, `1.11524s`.
std::string format_time(uint64_t nanoseconds);
/// Likewise, in powers of 1024: `512B`, `4.0000MB`.
std::string format_bytes(double bytes);
/// `99.94%`; with `sign`, `+0.50%`.
std::string format_share(int64_t millionths, bool sign = false);

/// Quoted, and never a formula to a spreadsheet.
std::string csv_text(const std::string& text);

}  // namespace gpurun

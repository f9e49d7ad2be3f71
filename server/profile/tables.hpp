// A summary and a comparison, in each format.
#pragma once

#include "schema/profile.hpp"

namespace gpurun {

/// As text, it is nvprof's table, and empty if there are no rows.
std::string format_report(const ProfileSummary& summary, ReportFormat format);
std::string format_report(const ProfileDiff& diff, ReportFormat format);

}  // namespace gpurun

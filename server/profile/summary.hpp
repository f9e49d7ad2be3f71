// The figures that the terminal, the API and the dashboard all show.
#pragma once

#include "schema/measurements.hpp"

namespace gpurun {

/// Demangled, and fit for one line of a terminal.
std::string readable_name(const ActivityTotal& total);

ProfileSummary summarize(const Job& job, const TraceTotals& totals);
ProfileDiff compare(const ProfileSummary& before, const ProfileSummary& after);
GpuHistory history_of(const std::vector<GpuSample>& samples);

}  // namespace gpurun

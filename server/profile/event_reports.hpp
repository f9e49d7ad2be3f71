// Reports that list every event. They can run to a hundred megabytes, so they are written piece by
// piece, and their JSON by hand.
#pragma once

#include "server/profile/timeline.hpp"

namespace gpurun {

using ReportSink = std::function<void(std::string_view)>;

/// Each kernel, copy and memset, as nvprof's --print-gpu-trace has them.
void write_gpu_trace(const Timeline& timeline, ReportFormat format, const ReportSink& write);
/// The lanes in columns, for the dashboard.
void write_lanes(const Timeline& timeline, const ReportSink& write);
/// Chrome's trace format, which Perfetto opens. The notes go in the processes' names.
void write_perfetto_trace(const Timeline& timeline, const Strings& notes, const ReportSink& write);

}  // namespace gpurun

// What was measured of a job, beside its output on the gateway's disk:
//
//   totals     the latest TraceTotals, as JSON
//   timeline   packed events
//   samples    an array of GpuSample
#pragma once

#include <set>

#include "common/async.hpp"
#include "schema/measurements.hpp"

namespace gpurun {

class MeasurementFiles {
 public:
  explicit MeasurementFiles(Path folder) : m_folder(std::move(folder)) {}

  const Path& folder() const { return m_folder; }

  /// How many more bytes the files would take with this record.
  uint64_t growth(const Frame& record) const;
  /// Totals, a piece of the timeline, or samples.
  void store(const Frame& record);
  /// Until all that was stored before the call is on disk.
  Task<> sync();

  // Any thread may read.
  std::optional<TraceTotals> totals() const;
  /// Those that `totals` has names for.
  std::vector<TraceRecord> events(const TraceTotals& totals) const;
  std::vector<GpuSample> samples() const;

 private:
  Path m_folder;
  std::set<Path> m_unsynced;
};

}  // namespace gpurun

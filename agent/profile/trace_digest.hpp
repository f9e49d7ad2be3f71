// Adds up what the tracer writes. Totals are exact; memory is bounded, however long the job is.
#pragma once

#include <unordered_map>

#include "schema/measurements.hpp"

namespace gpurun {

/// Decides which events the timeline keeps: all at first, and then whole milliseconds that lie ever
/// further apart, so that its size grows with the logarithm of the number of events.
class TimelineThinner {
 public:
  static constexpr uint64_t k_whole_events = 650'000;

  bool keeps(const TraceRecord& event);

 private:
  uint64_t m_kept = 0;
};

class TraceDigest {
 public:
  /// The next bytes of the pipe, cut anywhere.
  void take(std::string_view bytes);
  /// No more will come.
  void finish();

  const TraceTotals& totals() const { return m_totals; }
  /// The events for the timeline that have not been taken out.
  std::vector<TraceRecord>& events() { return m_events; }

 private:
  struct Name {
    std::string text;
    /// In the totals, once an event has had this name.
    std::optional<uint32_t> row;
  };
  struct TracedProcess {
    std::unordered_map<uint32_t, Name> names;
    /// The half of each NVTX range that has come.
    std::unordered_map<uint32_t, TraceRecord> open_ranges;
  };

  /// False if it is no record.
  bool take_record(TraceRecord record, std::string_view text);
  void take_range_half(TraceRecord half, TracedProcess& process);
  void end_process(uint32_t id);
  uint32_t row_of(Name& name, Activity kind);
  /// Its name is a row by now.
  void count(const TraceRecord& event);

  std::string m_unread;
  std::unordered_map<uint32_t, TracedProcess> m_processes;
  std::map<std::pair<Activity, std::string>, uint32_t> m_rows;
  std::map<Activity, size_t> m_name_bytes;
  TraceTotals m_totals;
  TimelineThinner m_thinner;
  std::vector<TraceRecord> m_events;
};

}  // namespace gpurun

#include "server/jobs/measuring.hpp"

#include "common/fit/lists.hpp"

namespace gpurun {
namespace {

constexpr size_t k_most_notes = 50;
constexpr size_t k_longest_note = 1000;

void add_note(LiveJob& job, const std::string& text) {
  const std::string note = printable(text.substr(0, k_longest_note));
  if (const Strings notes = job.status().notes;
      notes.size() < k_most_notes && !lists(notes, note)) {
    job.update([&](Job& status) { status.notes.push_back(note); });
  }
}

void keep_measurement(const Frame& record, LiveJob& job, Quota& quota) {
  try {
    if (!quota.try_claim(job.measurements().growth(record))) {
      fail(Problem::too_large, "your storage at the gateway is full; remove jobs with 'gpurun rm'");
    }
    job.measurements().store(record);
  } catch (const Error& error) {
    add_note(job, formatted("not all that was measured is kept: {}", error.what()));
  }
}

}  // namespace

void take_measurement(const Frame& record, LiveJob& job, Quota& quota) {
  if (record.kind == FrameKind::job_note) {
    add_note(job, record.as<JobNote>().text);
  } else if (record.kind == FrameKind::timeline_piece) {
    keep_measurement(record, job, quota);
  } else if (record.kind == FrameKind::trace_totals) {
    keep_measurement(record, job, quota);
    if (!job.status().has_profile) {
      job.update([](Job& status) { status.has_profile = true; });
    }
  } else if (record.kind == FrameKind::gpu_samples) {
    keep_measurement(record, job, quota);
    if (const GpuPeaks peaks = record.as<GpuSamples>().peaks; peaks != job.status().gpu_peaks) {
      job.update([&](Job& status) { status.gpu_peaks = peaks; });
    }
  }
}

}  // namespace gpurun

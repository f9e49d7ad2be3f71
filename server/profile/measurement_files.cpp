#include "server/profile/measurement_files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "common/files.hpp"

namespace gpurun {
namespace {

/// More than a runner keeps of any job; in a group, a runner is whatever its user makes it.
constexpr uint64_t k_most_timeline_events = 1'600'000;

struct Stretch {
  const char* file;
  uint64_t offset;
  std::string bytes;
};

Stretch stretch_of(const Frame& record) {
  if (record.kind == FrameKind::timeline_piece) {
    return {"timeline", record.as<TimelinePiece>().offset, std::string(record.body)};
  }
  if (record.kind == FrameKind::gpu_samples) {
    return {"samples", record.as<GpuSamples>().offset, std::string(record.body)};
  }
  return {"totals", 0, record.json()};
}

uint64_t size_or_zero(const Path& path) {
  std::error_code missing;
  const uint64_t size = file_size(path, missing);
  return missing ? 0 : size;
}

}  // namespace

uint64_t MeasurementFiles::growth(const Frame& record) const {
  const Stretch stretch = stretch_of(record);
  const uint64_t size = size_or_zero(m_folder / stretch.file);
  return std::max(size, std::min(size, stretch.offset) + stretch.bytes.size()) - size;
}

void MeasurementFiles::store(const Frame& record) {
  const Stretch stretch = stretch_of(record);
  const Path path = m_folder / stretch.file;
  make_folders(m_folder);
  if (record.kind == FrameKind::trace_totals) {
    write_file(path, stretch.bytes, k_private_file, Durability::cached);
  } else if (stretch.offset <= size_or_zero(path)) {
    Fd file = open_file(path, O_WRONLY | O_CREAT);
    lseek(file.get(), static_cast<off_t>(stretch.offset), SEEK_SET);
    write_all(file.get(), stretch.bytes, path);
    close_written(std::move(file), path);
  } else {
    return;  // One before it was not stored.
  }
  m_unsynced.insert(path);
}

Task<> MeasurementFiles::sync() {
  if (m_unsynced.empty()) {
    co_return;
  }
  const std::set<Path> paths = std::exchange(m_unsynced, {});
  const std::function<void()> sync_files = [&] {
    for (const Path& path : paths) {
      if (fdatasync(open_file(path, O_RDONLY).get()) != 0) {
        fail_errno("cannot write {}", path);
      }
    }
    sync_folder(m_folder);
    sync_folder(m_folder.parent_path());
  };
  co_await offload(sync_files);
}

std::optional<TraceTotals> MeasurementFiles::totals() const {
  const auto json = read_file(m_folder / "totals");
  return json ? std::optional(from_json<TraceTotals>(*json)) : std::nullopt;
}

std::vector<TraceRecord> MeasurementFiles::events(const TraceTotals& totals) const {
  std::vector<TraceRecord> events =
      unpack_events(read_file(m_folder / "timeline").value_or(""),
                    std::min(totals.timeline_events, k_most_timeline_events));
  std::erase_if(events, [&](const TraceRecord& event) {
    return event.name >= totals.totals.size() || event.kind > RecordKind::range;
  });
  return events;
}

std::vector<GpuSample> MeasurementFiles::samples() const {
  const std::string bytes = read_file(m_folder / "samples").value_or("");
  std::vector<GpuSample> samples(bytes.size() / sizeof(GpuSample));
  std::copy_n(bytes.data(), bytes_of(samples).size(), reinterpret_cast<char*>(samples.data()));
  return samples;
}

}  // namespace gpurun

// What was measured of jobs: their profiles, and the samples of their GPUs.
#include <fcntl.h>
#include <unistd.h>

#include <mutex>

#include "common/system.hpp"
#include "server/api/call.hpp"
#include "server/profile/event_reports.hpp"
#include "server/profile/summary.hpp"
#include "server/profile/tables.hpp"

namespace gpurun {
namespace {

/// A job's profile as it is now, for another thread to read.
class Profile {
 public:
  Profile(const Call& call, const std::string& id) : Profile(*call.gateway().jobs.get(id)) {}

  const MeasurementFiles& files() const { return m_files; }

  TraceTotals totals() const {
    if (auto totals = m_files.totals()) {
      return std::move(*totals);
    }
    if (m_job.state < JobState::running) {
      fail(Problem::not_found, "job {} has not started, so it has no profile yet", m_job.id);
    }
    fail(Problem::not_found, "job {} has no profile; make one with 'gpurun rerun {} --profile'",
         m_job.id, m_job.id);
  }
  ProfileSummary summary() const { return summarize(m_job, totals()); }
  Timeline timeline() const {
    const TraceTotals latest = totals();
    return {latest, m_files.events(latest)};
  }

 private:
  explicit Profile(const LiveJob& job) : m_job(job.status()), m_files(job.output().folder()) {}

  Job m_job;
  MeasurementFiles m_files;
};

ReportFormat format_asked(const Call& call) {
  return call.choice<ReportFormat>("format").value_or(ReportFormat::json);
}

std::string content_type_of(ReportFormat format) {
  if (format == ReportFormat::json) {
    return "application/json";
  }
  return format == ReportFormat::csv ? "text/csv; charset=utf-8" : "text/plain; charset=utf-8";
}

Task<> reply_with_report(Call& call, ReportFormat format, std::function<std::string()> make) {
  std::string report;
  const std::function<void()> work = [&] { report = make(); };
  co_await offload(work);
  const std::string type = content_type_of(format);
  co_await call.start_bytes(report.size(), type);
  co_await call.connection()->write_body(report);
}

using EventReport = std::function<void(const Timeline&, const ReportSink&)>;

/// Into a file that has no name. One at a time, so that one timeline at most is in memory.
Fd spool_report(const Profile& profile, const EventReport& report) {
  static std::mutex turn;
  const std::scoped_lock lock(turn);
  const Timeline timeline = profile.timeline();
  const Path path = profile.files().folder() / ("report-" + random_hex(8));
  Fd file = open_file(path, O_RDWR | O_CREAT | O_EXCL);
  unlink(path.c_str());
  std::string pending;
  report(timeline, [&](std::string_view bytes) {
    if (pending.append(bytes).size() >= k_chunk_size) {
      write_all(file.get(), pending, path);
      pending.clear();
    }
  });
  write_all(file.get(), pending, path);
  return file;
}

Task<> reply_with_events(Call& call, ReportFormat format, EventReport report) {
  const Profile profile(call, call.subject());
  Fd file;
  const std::function<void()> work = [&] { file = spool_report(profile, report); };
  co_await offload(work);
  const uint64_t size = size_of(file.get());
  const std::string type = content_type_of(format);
  co_await call.start_bytes(size, type);
  for (uint64_t offset = 0; offset < size; offset += k_chunk_size) {
    const std::string part = read_at(file.get(), offset, k_chunk_size);
    co_await call.connection()->write_body(part);
  }
}

Task<> show_summary(Call& call) {
  const ReportFormat format = format_asked(call);
  return reply_with_report(call, format, [format, profile = Profile(call, call.subject())] {
    return format_report(profile.summary(), format);
  });
}

Task<> show_diff(Call& call) {
  const ReportFormat format = format_asked(call);
  const auto other = call.query("other");
  if (!other) {
    fail(Problem::invalid, "name the job to compare with in 'other'");
  }
  return reply_with_report(
      call, format,
      [format, after = Profile(call, call.subject()), before = Profile(call, *other)] {
        return format_report(compare(before.summary(), after.summary()), format);
      });
}

Task<> show_gpu_trace(Call& call) {
  const ReportFormat format = format_asked(call);
  return reply_with_events(call, format,
                           [format](const Timeline& timeline, const ReportSink& sink) {
                             write_gpu_trace(timeline, format, sink);
                           });
}

Task<> show_timeline(Call& call) {
  return reply_with_events(call, ReportFormat::json, write_lanes);
}

Task<> show_perfetto_trace(Call& call) {
  return reply_with_events(
      call, ReportFormat::json,
      [profile = Profile(call, call.subject())](const Timeline& timeline, const ReportSink& sink) {
        write_perfetto_trace(timeline, profile.summary().notes, sink);
      });
}

Task<> show_samples(Call& call) {
  return reply_with_report(call, ReportFormat::json, [profile = Profile(call, call.subject())] {
    return to_json(history_of(profile.files().samples()));
  });
}

constexpr std::array k_profile_routes = {
    Route{"GET", "/v1/jobs/{}/profile", show_summary},
    Route{"GET", "/v1/jobs/{}/profile/diff", show_diff},
    Route{"GET", "/v1/jobs/{}/profile/gpu-trace", show_gpu_trace},
    Route{"GET", "/v1/jobs/{}/profile/timeline", show_timeline},
    Route{"GET", "/v1/jobs/{}/profile/trace", show_perfetto_trace},
    Route{"GET", "/v1/jobs/{}/samples", show_samples},
};

}  // namespace

std::span<const Route> profile_routes() {
  return k_profile_routes;
}

}  // namespace gpurun

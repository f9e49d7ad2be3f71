#include "server/profile/summary.hpp"

#include <cxxabi.h>

#include <cmath>

namespace gpurun {
namespace {

using RowKey = std::pair<Activity, std::string>;

int64_t millionths(double part, uint64_t whole) {
  return std::llround(1e6 * part / static_cast<double>(whole));
}

void merge_into(ProfileRow& row, const ActivityTotal& total) {
  row.min_ns = row.calls == 0 ? total.min_ns : std::min(row.min_ns, total.min_ns);
  row.max_ns = std::max(row.max_ns, total.max_ns);
  row.calls += total.calls;
  row.total_ns += total.total_ns;
  row.bytes += total.bytes;
}

/// Kernels whose names differ only while they are mangled become one row.
std::vector<ProfileRow> section_of(const TraceTotals& totals, Activity first, Activity last) {
  std::map<RowKey, ProfileRow> merged;
  uint64_t section_ns = 0;
  for (const ActivityTotal& total : totals.totals) {
    if (total.kind >= first && total.kind <= last && total.calls > 0) {
      merge_into(merged[{total.kind, readable_name(total)}], total);
      section_ns += total.total_ns;
    }
  }
  std::vector<ProfileRow> rows;
  for (auto& [key, row] : merged) {
    std::tie(row.kind, row.name) = key;
    row.avg_ns = row.total_ns / std::max<uint64_t>(row.calls, 1);
    row.share_ppm = section_ns == 0 ? 0 : millionths(static_cast<double>(row.total_ns), section_ns);
    rows.push_back(std::move(row));
  }
  std::ranges::stable_sort(rows, std::greater(), &ProfileRow::total_ns);
  return rows;
}

ProfileState state_of(const Job& job, const TraceTotals& totals) {
  if (!has_ended(job.state)) {
    return ProfileState::running;
  }
  const bool ran_its_course = job.state == JobState::succeeded || job.state == JobState::failed;
  return ran_its_course && totals.last && totals.unexited == 0 ? ProfileState::complete
                                                               : ProfileState::partial;
}

std::string explain_failure(const std::string& failure) {
  return failure.empty()
             ? "the node has no CUPTI, which the tracer needs; name a CUDA toolkit with --module, "
               "or install one here so that yours is sent along"
             : formatted(
                   "a process was not traced, since CUPTI did not start ({}); name a CUDA "
                   "toolkit that suits the node with --module",
                   printable(failure));
}

Strings notes_on(const ProfileSummary& summary, const TraceTotals& totals) {
  Strings notes;
  if (summary.state == ProfileState::running) {
    notes.emplace_back("the job is still running, so this is its profile so far");
  } else if (summary.state == ProfileState::partial) {
    notes.emplace_back("the profile is partial: the program, or a process of it, was cut short");
  }
  if (totals.failure) {
    notes.push_back(explain_failure(*totals.failure));
  } else if (summary.state != ProfileState::running && summary.events == 0) {
    notes.emplace_back("the profile is empty: the program made no CUDA call that reached a GPU");
  }
  if (totals.dropped > 0) {
    notes.push_back(formatted("{} records were dropped, and are in no total", totals.dropped));
  }
  if (totals.unfinished > 0) {
    notes.push_back(formatted(
        "kernels, copies or ranges still under way at the end: {}; they are in no total, so end "
        "the program with cudaDeviceSynchronize()",
        totals.unfinished));
  }
  if (summary.timeline_events < summary.events) {
    notes.push_back(formatted("the timeline is thinned to {} of {} events; the totals count all",
                              summary.timeline_events, summary.events));
  }
  return notes;
}

double growth_ns(const ProfileChange& change) {
  const auto total = [](const std::optional<ProfileRow>& row) {
    return row ? static_cast<double>(row->total_ns) : 0;
  };
  return total(change.after) - total(change.before);
}

std::vector<ProfileChange> changes_between(const std::vector<ProfileRow>& before,
                                           const std::vector<ProfileRow>& after) {
  std::map<RowKey, ProfileChange> paired;
  for (const ProfileRow& row : before) {
    paired[{row.kind, row.name}].before = row;
  }
  for (const ProfileRow& row : after) {
    paired[{row.kind, row.name}].after = row;
  }
  std::vector<ProfileChange> changes;
  for (auto& [key, change] : paired) {
    std::tie(change.kind, change.name) = key;
    if (change.before && change.after && change.before->total_ns > 0) {
      change.change_ppm = millionths(growth_ns(change), change.before->total_ns);
    }
    changes.push_back(std::move(change));
  }
  std::ranges::stable_sort(changes, std::greater(),
                           [](const ProfileChange& change) { return std::abs(growth_ns(change)); });
  return changes;
}

std::optional<int> if_known(int32_t figure) {
  return figure < 0 ? std::nullopt : std::optional(figure);
}

}  // namespace

std::string readable_name(const ActivityTotal& total) {
  // Without the prefix, a kernel called `f` would be read as the type float.
  const bool is_mangled = total.kind == Activity::kernel && total.name.starts_with("_Z");
  const std::unique_ptr<char, void (*)(void*)> demangled(
      is_mangled ? abi::__cxa_demangle(total.name.c_str(), nullptr, nullptr, nullptr) : nullptr,
      std::free);
  return replace_all(printable(demangled ? demangled.get() : total.name), "\n", " ");
}

ProfileSummary summarize(const Job& job, const TraceTotals& totals) {
  ProfileSummary summary{.job = job.id,
                         .state = state_of(job, totals),
                         .gpu = section_of(totals, Activity::kernel, Activity::memset),
                         .api = section_of(totals, Activity::api, Activity::api),
                         .ranges = section_of(totals, Activity::range, Activity::range),
                         .processes = totals.processes,
                         .timeline_events = totals.timeline_events,
                         .dropped = totals.dropped};
  for (const ActivityTotal& total : totals.totals) {
    summary.events += total.calls;
  }
  summary.notes = notes_on(summary, totals);
  return summary;
}

ProfileDiff compare(const ProfileSummary& before, const ProfileSummary& after) {
  ProfileDiff diff{.before = before.job,
                   .after = after.job,
                   .gpu = changes_between(before.gpu, after.gpu),
                   .api = changes_between(before.api, after.api),
                   .ranges = changes_between(before.ranges, after.ranges)};
  for (const ProfileSummary* summary : {&before, &after}) {
    for (const std::string& note : summary->notes) {
      diff.notes.push_back(formatted("job {}: {}", summary->job, note));
    }
  }
  return diff;
}

GpuHistory history_of(const std::vector<GpuSample>& samples) {
  std::map<int, GpuSeries> by_gpu;
  for (const GpuSample& sample : samples) {
    GpuSeries& series = by_gpu[sample.gpu];
    series.gpu = sample.gpu;
    series.at_ms.push_back(sample.at_ms);
    series.use_percent.push_back(if_known(sample.use_percent));
    series.memory.push_back(if_known(sample.memory_mib)
                                ? std::optional(ByteSize{sample.memory_mib * k_mib})
                                : std::nullopt);
    series.power_watts.push_back(if_known(sample.power_watts));
  }
  GpuHistory history;
  for (auto& entry : by_gpu) {
    history.gpus.push_back(std::move(entry.second));
  }
  return history;
}

}  // namespace gpurun

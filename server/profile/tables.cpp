#include "server/profile/tables.hpp"

#include "schema/json.hpp"
#include "server/profile/figures.hpp"

namespace gpurun {
namespace {

std::string summary_line(const Strings& cells) {
  return formatted("{:>16}  {:>7}  {:>8}  {:>8}  {:>8}  {:>8}  {:>8}  {}\n", cells[0], cells[1],
                   cells[2], cells[3], cells[4], cells[5], cells[6], cells[7]);
}

std::string diff_line(const Strings& cells) {
  return formatted("{:>16}  {:>9}  {:>8}  {:>8}  {:>15}  {:>10}  {:>9}  {}\n", cells[0], cells[1],
                   cells[2], cells[3], cells[4], cells[5], cells[6], cells[7]);
}

std::string text_line(const std::string& label, const ProfileRow& row) {
  return summary_line({label, format_share(static_cast<int64_t>(row.share_ppm)),
                       format_time(row.total_ns), std::to_string(row.calls),
                       format_time(row.avg_ns), format_time(row.min_ns), format_time(row.max_ns),
                       row.name});
}

std::string csv_line(const ProfileRow& row) {
  return formatted("{},{:.4f},{},{},{},{},{},{},{}\n", name_of(row.kind),
                   static_cast<double>(row.share_ppm) / 1e4, row.total_ns, row.calls, row.avg_ns,
                   row.min_ns, row.max_ns, row.bytes, csv_text(row.name));
}

std::string text_line(const std::string& label, const ProfileChange& change) {
  const auto time = [](const std::optional<ProfileRow>& row, uint64_t ProfileRow::* figure) {
    return row ? format_time(*row.*figure) : "-";
  };
  const uint64_t calls_before = change.before ? change.before->calls : 0;
  const uint64_t calls_after = change.after ? change.after->calls : 0;
  std::string verdict = change.change_ppm ? format_share(*change.change_ppm, true) : "-";
  if (!change.before || !change.after) {
    verdict = change.after ? "new" : "gone";
  }
  return diff_line({label, verdict, time(change.before, &ProfileRow::total_ns),
                    time(change.after, &ProfileRow::total_ns),
                    calls_before == calls_after ? std::to_string(calls_after)
                                                : formatted("{} -> {}", calls_before, calls_after),
                    time(change.before, &ProfileRow::avg_ns),
                    time(change.after, &ProfileRow::avg_ns), change.name});
}

std::string csv_line(const ProfileChange& change) {
  const auto figures = [](const std::optional<ProfileRow>& row) {
    return row ? formatted("{},{},{}", row->total_ns, row->calls, row->avg_ns) : ",,";
  };
  return formatted(
      "{},{},{},{},{}\n", name_of(change.kind),
      change.change_ppm ? formatted("{:.4f}", static_cast<double>(*change.change_ppm) / 1e4) : "",
      figures(change.before), figures(change.after), csv_text(change.name));
}

template <class Report>
std::string format_sections(const Report& report, ReportFormat format, const std::string& text_head,
                            const std::string& csv_head) {
  if (format == ReportFormat::json) {
    return to_json(report);
  }
  std::string lines;
  for (const auto& [label, rows] :
       {std::pair("GPU activities:", &report.gpu), std::pair("API calls:", &report.api),
        std::pair("NVTX ranges:", &report.ranges)}) {
    for (const auto& row : *rows) {
      lines += format == ReportFormat::csv ? csv_line(row)
                                           : text_line(&row == rows->data() ? label : "", row);
    }
  }
  if (format == ReportFormat::csv) {
    return csv_head + lines;
  }
  return lines.empty() ? "" : text_head + lines;
}

}  // namespace

std::string format_report(const ProfileSummary& summary, ReportFormat format) {
  return format_sections(
      summary, format,
      summary_line({"Type", "Time(%)", "Time", "Calls", "Avg", "Min", "Max", "Name"}),
      "kind,time_percent,total_ns,calls,avg_ns,min_ns,max_ns,bytes,name\n");
}

std::string format_report(const ProfileDiff& diff, ReportFormat format) {
  return format_sections(
      diff, format,
      diff_line({"Type", "Change", "Before", "After", "Calls", "Avg before", "Avg after", "Name"}),
      "kind,change_percent,before_total_ns,before_calls,before_avg_ns,after_total_ns,after_calls,"
      "after_avg_ns,name\n");
}

}  // namespace gpurun

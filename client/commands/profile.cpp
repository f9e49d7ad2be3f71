// profile: the gateway makes every report, and this passes it on.
#include "schema/profile.hpp"

#include <fcntl.h>

#include "client/console.hpp"
#include "client/invocation.hpp"

namespace gpurun {
namespace {

void check_profile_options(const Invocation& invocation) {
  if (invocation.json && invocation.csv) {
    fail(Problem::invalid, "give --json or --csv, not both");
  }
  if (invocation.gpu_trace && invocation.diff) {
    fail(Problem::invalid, "--diff compares summaries; leave out --gpu-trace");
  }
  if (invocation.trace_file &&
      (invocation.gpu_trace || invocation.diff || invocation.csv || invocation.json)) {
    fail(Problem::invalid, "--trace writes a file of its own kind; give it alone");
  }
}

ReportFormat format_wanted(const Invocation& invocation) {
  if (invocation.json) {
    return ReportFormat::json;
  }
  return invocation.csv ? ReportFormat::csv : ReportFormat::text;
}

Task<> save_trace(GatewayClient& gateway, std::string target, Path path) {
  Fd file = open_file(path, O_WRONLY | O_CREAT | O_TRUNC);
  const std::function<void(std::string_view)> save = [&](std::string_view bytes) {
    write_all(file.get(), bytes, path);
  };
  co_await gateway.get_bytes(std::move(target), save);
  close_written(std::move(file), path);
  console().say(formatted("open {} at https://ui.perfetto.dev", path));
}

/// Returns the notes that go with it.
template <class Report>
Task<Strings> print_table(GatewayClient& gateway, std::string path,
                          std::optional<std::string> other, ReportFormat format) {
  const std::string target = with_query(path, {{"other", other}});
  const auto report = co_await gateway.get<Report>(target);
  if (format == ReportFormat::json) {
    console().print_json(report);
  } else {
    const std::string as_asked =
        with_query(path, {{"other", other}, {"format", std::string(name_of(format))}});
    const std::string table = co_await gateway.request("GET", as_asked, "");
    console().print(table);
  }
  co_return report.notes;
}

/// Likewise.
Task<Strings> pass_on_events(GatewayClient& gateway, std::string path,
                             const Invocation& invocation) {
  const auto summary = co_await gateway.get<ProfileSummary>(path);
  if (invocation.trace_file) {
    co_await save_trace(gateway, path + "/trace", *invocation.trace_file);
  } else {
    const std::function<void(std::string_view)> print = [](std::string_view bytes) {
      console().print(bytes);
    };
    const std::string target =
        formatted("{}/gpu-trace?format={}", path, name_of(format_wanted(invocation)));
    co_await gateway.get_bytes(target, print);
  }
  co_return summary.notes;
}

}  // namespace

Task<int> profile_command(const Invocation& invocation) {
  check_profile_options(invocation);
  GatewayClient gateway;
  // "last" may mean another job by the next request.
  const auto job = co_await gateway.get<Job>(job_path(invocation.subject));
  const std::string path = job_path(job.id) + "/profile";
  const ReportFormat format = format_wanted(invocation);
  Strings notes;
  if (invocation.gpu_trace || invocation.trace_file) {
    notes = co_await pass_on_events(gateway, path, invocation);
  } else if (invocation.diff) {
    notes = co_await print_table<ProfileDiff>(gateway, path + "/diff", invocation.diff, format);
  } else {
    notes = co_await print_table<ProfileSummary>(gateway, path, invocation.diff, format);
  }
  for (const std::string& note : notes) {
    console().complain(note);
  }
  co_return 0;
}

}  // namespace gpurun

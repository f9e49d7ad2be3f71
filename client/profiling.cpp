#include "client/profiling.hpp"

#include "client/console.hpp"
#include "client/folder/exclusions.hpp"
#include "common/binary/toolkit_search.hpp"
#include "common/fit/lists.hpp"
#include "common/system.hpp"
#include "schema/profile.hpp"

namespace gpurun {
namespace {

ProfileRequest profiler_named(const std::string& name) {
  const auto tool = enum_named<ProfileTool>(name);
  if (!tool || tool == ProfileTool::sanitizer) {
    fail(Problem::invalid, "--profile={} is not known; use one of: tracer, nvprof, nsys, ncu",
         name);
  }
  return {.tool = *tool};
}

ProfileRequest sanitizer_named(const std::string& name) {
  const Strings checks = {"memcheck", "racecheck", "initcheck", "synccheck"};
  if (!lists(checks, name)) {
    fail(Problem::invalid, "--sanitize={} is not known; use one of: {}", name, join(checks, ", "));
  }
  return {.tool = ProfileTool::sanitizer, .args = {"--tool", name}};
}

std::optional<Library> own_cupti(Package& package) {
  const std::vector<FoundCupti> found = find_cuptis(current_environment());
  if (found.empty()) {
    return std::nullopt;
  }
  const Path& path = found.front().path;
  return Library{path.filename(), LibraryKind::toolkit, package.add_library(path)};
}

/// `--unified-memory-profiling off` may be given as one argument, the way tutorials write it.
Strings tool_words(const std::string& argument) {
  const size_t gap = argument.find_first_of(" =");
  if (!argument.starts_with('-') || gap == std::string::npos || argument[gap] == '=') {
    return {argument};
  }
  return {argument.substr(0, gap), std::string(trim(argument.substr(gap)))};
}

Task<> tell_summary(GatewayClient& gateway, const Job& job) {
  const std::string path = job_path(job.id) + "/profile";
  const auto summary = co_await gateway.get<ProfileSummary>(path);
  std::string table = co_await gateway.request("GET", path + "?format=text", "");
  if (!table.empty()) {
    table.pop_back();
    console().say(formatted("profile of job {}{}:", job.id,
                            job.gpu_model ? " on " + *job.gpu_model : std::string()));
    console().report_on_stderr(table);
  }
  for (const std::string& note : summary.notes) {
    console().complain(note);
  }
}

}  // namespace

void apply_profile_options(const Invocation& invocation, JobSpec& spec, Package& package) {
  if (invocation.profile && invocation.sanitize) {
    fail(Problem::invalid, "a program runs under one tool at a time; give --profile or --sanitize");
  }
  if (invocation.profile) {
    spec.profile = profiler_named(*invocation.profile);
  } else if (invocation.sanitize) {
    spec.profile = sanitizer_named(*invocation.sanitize);
  } else if (!spec.profile && !invocation.tool_args.empty()) {
    spec.profile.emplace();  // For validate() to refuse.
  }
  if (!spec.profile) {
    return;
  }
  for (const std::string& argument : invocation.tool_args) {
    append(spec.profile->args, tool_words(argument));
  }
  const ProfileTool tool = spec.profile->tool;
  if (!spec.profile->cupti && (tool == ProfileTool::tracer || tool == ProfileTool::nvprof)) {
    spec.profile->cupti = own_cupti(package);
  }
  if (!spec.outputs.empty() && tool != ProfileTool::tracer) {
    for (const std::string_view end : k_report_ends) {
      add_new(spec.outputs, {formatted("*{}", end)});
    }
  }
}

Task<> tell_profile(GatewayClient& gateway, const Job& job) {
  try {
    if (job.has_profile) {
      co_await tell_summary(gateway, job);
    }
  } catch (const Error& error) {
    // The job's results and exit status still count.
    console().complain(formatted("cannot show the profile: {}", error.what()));
  }
}

}  // namespace gpurun

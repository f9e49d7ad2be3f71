#include "agent/profile/nvidia_tool.hpp"

#include <csignal>

#include "common/files.hpp"

namespace gpurun {
namespace {

constexpr std::string_view k_counters_closed = "ERR_NVGPUCTRPERM";

/// Before the tool: all its words go to stderr, and descriptor 3 keeps stdout for the program.
const char* const k_before_tool = R"(exec "$@" 3>&1 1>&2)";
/// Between the tool and the program: a tool hides the program's status, or puts its own in its
/// place.
const char* const k_before_program =
    R"(trap : INT TERM; f=$1; shift; "$@" >&3 3>&-; s=$?; echo $s >"$f"; exit $s)";

ExitStatus from_shell_status(int status) {
  const int signal = status - k_exit_signal_base;
  return signal > 0 && signal <= SIGSYS ? ExitStatus{.signal = signal} : ExitStatus{.code = status};
}

}  // namespace

NvidiaTool::NvidiaTool(ProfileRequest request, Path report, const Path& scratch,
                       JobReporter reporter)
    : m_request(std::move(request)),
      m_report(std::move(report)),
      m_status_file(scratch / "status"),
      m_reporter(std::move(reporter)) {
  make_folders(scratch);
  remove_tree(m_status_file);
}

/// A name that ends in a dash stands for all options that start with it.
bool NvidiaTool::was_given(const Strings& names) const {
  return std::ranges::find_first_of(m_request.args, names, [](const auto& given, const auto& name) {
           // A short option's value may follow it at once.
           const bool is_whole = name.starts_with("--") && !name.ends_with('-');
           return is_whole ? split(given, '=').front() == name : given.starts_with(name);
         }) != m_request.args.end();
}

Strings NvidiaTool::options(bool may_start_others) const {
  Strings options;
  // The tools refuse an option that is given twice.
  const auto by_default = [&](const Strings& words, Strings other_names = {}) {
    other_names.push_back(words.front());
    append(options, was_given(other_names) ? Strings() : words);
  };
  // Each of them takes % for the start of a pattern.
  const std::string report = replace_all(m_report, "%", "%%");
  if (m_request.tool == ProfileTool::nvprof) {
    const bool has_children = may_start_others || was_given({"--profile-child-processes"});
    if (has_children) {
      by_default({"--profile-child-processes"});
    }
    by_default({"--export-profile", report + (has_children ? "-%p.nvvp" : ".nvvp")}, {"-o"});
    by_default({"--print-summary"}, {"--print-", "-s"});
  } else if (m_request.tool == ProfileTool::nsys) {
    options = {"profile"};
    by_default({"--stats", "true"});
    by_default({"--output", report}, {"-o"});
  } else {
    by_default({"--target-processes", "all"});
  }
  if (m_request.tool == ProfileTool::ncu) {
    by_default({"--export", report}, {"-o"});
    by_default({"--page", "details"});
  }
  if (m_request.tool == ProfileTool::sanitizer) {
    // Otherwise a program that takes a minute to reach CUDA runs unchecked.
    by_default({"--launch-timeout", "0"});
  }
  append(options, m_request.args);
  return options;
}

Command NvidiaTool::around(Command command, const Path& executable, bool may_start_others) const {
  // nvprof needs no help, and would take a shell for the program to profile.
  const bool needs_shells = m_request.tool != ProfileTool::nvprof;
  Strings argv = needs_shells ? Strings{"/bin/sh", "-c", k_before_tool, "sh"} : Strings();
  argv.push_back(executable);
  append(argv, options(may_start_others));
  if (needs_shells) {
    append(argv, {"/bin/sh", "-c", k_before_program, "sh", m_status_file});
  }
  command.argv.insert(command.argv.begin(), argv.begin(), argv.end());
  return command;
}

void NvidiaTool::hear(std::string_view bytes) {
  m_last_heard.append(bytes);
  if (contains(m_last_heard, k_counters_closed) && !std::exchange(m_counters_are_closed, true)) {
    m_reporter.note(
        formatted("{} may not read the GPU's counters here, and only the site can open them "
                  "(NVreg_RestrictProfilingToAdminUsers=0); plain --profile needs none",
                  program_of(m_request.tool)));
  }
  m_last_heard.erase(0,
                     m_last_heard.size() - std::min(m_last_heard.size(), k_counters_closed.size()));
}

ExitStatus NvidiaTool::finish(ExitStatus tool) const {
  if (m_request.tool == ProfileTool::nvprof) {
    return tool;
  }
  if (m_request.tool == ProfileTool::nsys && !was_given({"--export"})) {
    remove_tree(m_report.native() + ".sqlite");  // Made only for --stats, and far larger.
  }
  const auto status = parse_integer(trim(read_file(m_status_file).value_or("")));
  if (!status && tool.code) {
    fail(Problem::refused, "{} ended with status {} before the program did; see what it printed",
         program_of(m_request.tool), *tool.code);
  }
  if (!status || (was_given({"--error-exitcode"}) && tool.code != 0)) {
    return tool;
  }
  if (*status == 0 && tool.code != 0) {
    m_reporter.note(formatted("the program succeeded, but {} ended with status {}",
                              program_of(m_request.tool), tool.as_in_shell()));
  }
  return from_shell_status(static_cast<int>(*status));
}

}  // namespace gpurun

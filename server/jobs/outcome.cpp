#include "server/jobs/outcome.hpp"

#include <csignal>

#include "common/system.hpp"

namespace gpurun {
namespace {

Outcome by_itself(const JobEnded& ended, const JobControl& control) {
  if (ended.status) {
    return *ended.status == 0
               ? Outcome{JobState::succeeded, "", 0}
               : Outcome{JobState::failed, formatted("exited with status {}", *ended.status),
                         *ended.status};
  }
  const int signal = ended.signal.value_or(0);
  if (signal == SIGINT && control.interrupts > 0) {
    return {JobState::cancelled, "interrupted", k_exit_signal_base + signal};
  }
  return {JobState::failed,
          formatted("killed by {}{}", signal_name(signal),
                    signal == SIGKILL ? "; if it ran out of memory, raise --mem" : ""),
          k_exit_signal_base + signal};
}

/// The program's own status, unless that would pass for success.
int status_when_stopped(const JobEnded& ended, int stop_signal) {
  if (ended.status.value_or(0) != 0) {
    return *ended.status;
  }
  return k_exit_signal_base + ended.signal.value_or(stop_signal);
}

std::string with_details(std::string reason, const QueueEntry& entry, const std::string& log) {
  for (const std::string& detail : {entry.reason, last_lines(log, 2)}) {
    reason += detail.empty() ? "" : "; " + detail;
  }
  return reason;
}

}  // namespace

Outcome outcome_of(const JobEnded& ended, const JobControl& control, Duration time_limit) {
  switch (ended.cause) {
    case EndCause::exited:
      return by_itself(ended, control);
    case EndCause::time_limit:
      return {JobState::timed_out,
              formatted("reached its time limit of {}; raise --time", format_duration(time_limit)),
              k_exit_timed_out};
    case EndCause::out_of_time:
      return {JobState::failed, ended.message + ", and the job never started; submit it again"};
    case EndCause::error:
    case EndCause::blobs_missing:
      return {JobState::failed, ended.message};
    case EndCause::unfit:
      return {JobState::failed, ended.message + "\n--no-check runs it anyway"};
    case EndCause::scheduler:
      if (!ended.message.empty() && !control.stop_signal) {
        return {JobState::lost, ended.message};
      }
      break;
    case EndCause::stopped:
      break;
  }
  return {JobState::cancelled, control.stop_signal ? "cancelled" : "stopped by the scheduler",
          status_when_stopped(ended, control.stop_signal.value_or(SIGTERM))};
}

Outcome withdrawn(int stop_signal) {
  return {JobState::cancelled, "cancelled before it started", k_exit_signal_base + stop_signal};
}

Outcome evicted(const Outcome& so_far, const QueueEntry& entry) {
  return {entry.verdict.value_or(so_far.state), with_details(so_far.reason, entry, ""),
          entry.verdict == JobState::timed_out ? k_exit_timed_out : so_far.exit_code};
}

Outcome never_started(const QueueEntry& entry, const std::string& log, const std::string& root) {
  if (entry.verdict == JobState::cancelled) {
    return {JobState::cancelled,
            with_details("cancelled in the scheduler before it started", entry, ""),
            k_exit_signal_base + SIGTERM};
  }
  const std::string advice = formatted(
      "; if the GPU nodes do not mount {}, set the site's work_dir to a folder that they share",
      root);
  if (entry.state == QueueState::stuck) {
    return {JobState::failed, entry.reason + (contains(entry.reason, root) ? advice : "")};
  }
  return {JobState::failed,
          with_details("the scheduler ended the job before it started", entry, log) +
              (log.empty() ? advice + "; under Grid Engine, see that ~/.profile has no exec or exit"
                           : "")};
}

Outcome vanished(const QueueEntry& entry, const std::string& log, const JobControl& control) {
  if (control.stop_signal) {
    return {JobState::cancelled, "cancelled", k_exit_signal_base + SIGKILL};
  }
  const std::string reason = with_details("the job's runner ended without a last word", entry, log);
  return entry.verdict == JobState::timed_out
             ? Outcome{JobState::timed_out, reason, k_exit_timed_out}
             : Outcome{JobState::lost, reason};
}

}  // namespace gpurun

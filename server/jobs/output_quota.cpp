#include "server/jobs/output_quota.hpp"

#include <csignal>

#include "common/output_room.hpp"

namespace gpurun {
namespace {

constexpr std::string_view k_output_cut =
    "the rest of its output is not kept; remove old jobs with 'gpurun rm', or have the program "
    "write to a file";

bool output_is_cut(const LiveJob& job) {
  return job.control().stop_signal && std::ranges::count(job.status().notes, k_output_cut) > 0;
}

}  // namespace

bool admit_output(Quota& quota, LiveJob& job, uint64_t bytes) {
  if (output_is_cut(job)) {
    return false;
  }
  if (!would_crowd_disk(quota.folder(), job.output().size(), bytes) && quota.try_claim(bytes)) {
    return true;
  }
  job.stop(SIGTERM);
  job.update([](Job& status) { status.notes.emplace_back(k_output_cut); });
  return false;
}

Outcome outcome_of_missing_output(const LiveJob& job) {
  return output_is_cut(job)
             ? Outcome{JobState::failed,
                       "its output filled the gateway's disk, or your quota there"}
             : Outcome{JobState::lost, "some of its output is missing from the journal"};
}

}  // namespace gpurun

#include "server/scheduler/scheduler.hpp"

namespace gpurun {

std::unique_ptr<Scheduler> make_scheduler(SchedulerKind kind, const SiteSettings& settings,
                                          const Welcome& site) {
  switch (kind) {
    case SchedulerKind::slurm:
      return make_slurm(settings, site);
    case SchedulerKind::sge:
      return make_grid_engine(settings, site);
    case SchedulerKind::local:
      break;
  }
  return make_local_scheduler(site);
}

SubmitAnswer read_submit_output(const CommandResult& result,
                                std::initializer_list<std::string_view> doubtful_words) {
  // Sites' submit filters print advice before the id; Slurm may add ";CLUSTER" after it.
  const std::string id = split(last_lines(result.out, 1), ';').front();
  if (result.status == 0 && parse_integer(id)) {
    return {.accepted = true, .id = id};
  }
  const std::string said = result.out + "\n" + result.err;
  const bool doubtful = result.status == 0 || result.status > k_exit_signal_base ||
                        std::ranges::any_of(doubtful_words, [&](std::string_view words) {
                          return contains(lowercase(said), words);
                        });
  return {.doubtful = doubtful, .message = last_lines(said, 4)};
}

}  // namespace gpurun

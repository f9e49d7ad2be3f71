#include "server/scheduler/scheduler.hpp"
#include "tests/fuzz/target.hpp"

/// The first byte picks the scheduler and the command; NULs part the outputs of several.
void gpurun::fuzz(std::string_view input) {
  if (input.empty()) {
    return;
  }
  const auto choice = static_cast<unsigned char>(input[0]);
  const std::string output(input.substr(1));
  const auto scheduler = (choice % 2 == 0 ? make_slurm : make_grid_engine)({}, {});
  QueueEntry entry;
  Strings outputs = split(output, '\0');
  outputs.resize(
      std::max(scheduler->survey_commands().size(), scheduler->limit_commands("").size()));
  switch (choice / 2 % 5) {
    case 0:
      scheduler->read_submission({.status = choice / 8, .out = outputs[0], .err = output});
      break;
    case 1:
      scheduler->read_queue(output);
      break;
    case 2:
      scheduler->read_inquiry(output, entry);
      break;
    case 3:
      scheduler->read_survey(outputs);
      break;
    default:
      scheduler->read_limits(outputs);
  }
}

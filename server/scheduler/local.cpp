// The adapter for a machine with no scheduler: the agent starts each job at once.
#include "server/scheduler/scheduler.hpp"

namespace gpurun {
namespace {

class LocalScheduler final : public Scheduler {
 public:
  explicit LocalScheduler(std::string agent) : m_agent(std::move(agent)) {}

  Strings submit_command(const AllocationRequest& request) const override {
    return {m_agent, "local-submit", request.log};
  }

  Strings launch_command(const AllocationRequest& /*request*/) const override { return {}; }

  SubmitAnswer read_submission(const CommandResult& result) const override {
    return read_submit_output(result, {});
  }

  Strings query_command(const Strings& /*names*/) const override { return {m_agent, "local-list"}; }

  std::vector<QueueEntry> read_queue(const std::string& output) const override {
    std::vector<QueueEntry> entries;
    for (const auto& line : words(output, "\n")) {
      const Strings fields = split(line, '|');
      entries.push_back({.name = fields.back(), .id = fields[0], .state = QueueState::running});
    }
    return entries;
  }

  Strings cancel_command(const std::string& name) const override {
    return {m_agent, "local-cancel", name};
  }

  Strings inquiry_command(const std::string& /*id*/, bool /*listed*/) const override { return {}; }
  void read_inquiry(const std::string& /*output*/, QueueEntry& /*entry*/) const override {}
  std::vector<Strings> survey_commands() const override { return {}; }
  Survey read_survey(const Strings& /*outputs*/) const override { return {.single_node = true}; }

 private:
  std::string m_agent;
};

}  // namespace

std::unique_ptr<Scheduler> make_local_scheduler(const Welcome& site) {
  return std::make_unique<LocalScheduler>(site.agent_prefix + site.architecture);
}

}  // namespace gpurun

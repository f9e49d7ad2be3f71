#include "server/sites/discovery.hpp"

#include "server/sites/presets.hpp"

namespace gpurun {
namespace {

/// Templates that the user or a preset gave belong together, and are not mixed with guesses.
void adopt_requests(const SiteSettings& found, const SiteSettings& known, SiteSettings& settings) {
  for (const auto request :
       {&SiteSettings::gpu_request, &SiteSettings::cpu_request, &SiteSettings::mem_request}) {
    if (!known.gpu_request && !(known.*request)) {
      settings.*request = found.*request;
    }
  }
}

void adopt_partition(const Survey& survey, const SiteSettings& known, SiteSettings& settings) {
  const Partition* partition = gpu_partition(survey.partitions);
  if (known.partition) {
    const auto named = std::ranges::find(survey.partitions, *known.partition, &Partition::name);
    partition = named == survey.partitions.end() ? nullptr : &*named;
    if (partition == nullptr && settings.partition && is_word(*settings.partition, "_-.") &&
        std::ranges::count(survey.all_names, *settings.partition) == 0) {
      fail(Problem::invalid, "there is no partition {}; the site has: {}", *settings.partition,
           describe(survey.partitions));
    }
  } else if (!known.scheduler_args.empty()) {
    partition = nullptr;  // Those may well choose one.
  } else if (partition != nullptr) {
    settings.partition = partition->name;
  }
  if (partition != nullptr && !known.time && partition->max_time &&
      *partition->max_time < k_default_time_limit) {
    settings.time = partition->max_time;
  }
}

}  // namespace

Task<Survey> survey_site(Site& site, SchedulerKind kind) {
  const auto link = co_await site.connect();
  const auto scheduler = make_scheduler(kind, site.settings(), site.welcome());
  Strings outputs;
  for (const Strings& command : scheduler->survey_commands()) {
    const CommandResult result = co_await link->execute(command);
    if (result.status != 0 && outputs.empty()) {
      fail(Problem::refused, "{}", last_lines(result.out + result.err, 1));
    }
    outputs.push_back(result.status == 0 ? result.out : "");
  }
  co_return scheduler->read_survey(outputs);
}

Task<SiteSettings> discover_settings(Site& site, SiteSettings given, NodeCatalog& nodes) {
  co_await site.connect();
  const SiteSettings known = site.settings();
  // Slurm first: it often comes with a qsub that imitates another scheduler's.
  const auto candidates = known.scheduler ? std::vector{*known.scheduler}
                                          : std::vector{SchedulerKind::slurm, SchedulerKind::sge};
  Strings answers;
  for (const SchedulerKind kind : candidates) {
    try {
      const Survey survey = co_await survey_site(site, kind);
      given.scheduler = kind;
      adopt_requests(survey.settings, known, given);
      adopt_partition(survey, known, given);
      if (known.submit_command.empty()) {
        given.submit_command = survey.settings.submit_command;
      }
      nodes.take_survey(site.name(), with_preset(given), survey);
      co_return given;
    } catch (const Error& error) {
      if (error.problem() != Problem::refused) {
        throw;
      }
      answers.emplace_back(error.what());
    }
  }
  fail(
      Problem::refused,
      "found no scheduler in a login shell on {} ({}). gpurun needs Slurm or Grid Engine, not PBS; "
      "for a GPU machine that has no scheduler, add --scheduler local",
      site.welcome().host, join(answers, "; "));
}

Task<std::string> compare_with_site(Site& site, Resources asked) {
  std::string text = "You asked for " + describe(asked);
  try {
    const Survey survey = co_await survey_site(site, site.settings().scheduler.value());
    text += survey.partitions.empty() ? "" : "; the site has: " + describe(survey.partitions);
    text += ". If that is the cause, change --gpus, --time, --mem or --partition";
  } catch (const Error&) {
    text += ". The scheduler does not answer; try again later";
  }
  co_return text;
}

const Partition* gpu_partition(const std::vector<Partition>& partitions) {
  const auto rank = [](const Partition& partition) {
    return std::tuple(partition.has_gpus(), partition.name == "gpu",
                      contains(lowercase(partition.name), "gpu") && partition.is_default,
                      contains(lowercase(partition.name), "gpu"), partition.is_default);
  };
  const auto best = std::ranges::max_element(partitions, {}, rank);
  return best != partitions.end() && best->has_gpus() ? &*best : nullptr;
}

std::string describe(const std::vector<Partition>& partitions) {
  constexpr size_t k_most = 12;
  Strings parts;
  for (const Partition& partition :
       std::span(partitions).first(std::min(k_most, partitions.size()))) {
    Strings facts;
    if (partition.has_gpus()) {
      facts.push_back(partition.gpu_types.empty() ? "GPUs" : join(partition.gpu_types, ", "));
    }
    if (partition.max_time) {
      facts.push_back("up to " + format_duration(*partition.max_time));
    }
    parts.push_back(facts.empty() ? partition.name
                                  : formatted("{} ({})", partition.name, join(facts, "; ")));
  }
  return join(parts, ", ") + (partitions.size() > k_most ? " and more" : "");
}

}  // namespace gpurun

// The Grid Engine adapter: Son of Grid Engine, Univa's and Altair's, and Open Cluster Scheduler.
#include <pugixml.hpp>

#include "server/scheduler/request_template.hpp"

namespace gpurun {
namespace {

/// `letters` is qstat's state, such as "qw", "hqw", "Eqw", "r" or "dr".
void read_state_letters(std::string_view letters, QueueEntry& entry) {
  if (contains(letters, "E")) {
    entry.state = QueueState::stuck;
    entry.reason = formatted("Grid Engine could not start the job (state {})", letters);
  } else if (contains(letters, "d")) {
    entry.state = QueueState::ending;
  } else if (contains(letters, "q")) {
    entry.reason = formatted(
        "{} (state {})",
        contains(letters, "h") ? "held" : "waiting for a GPU or slots to come free", letters);
  } else {
    entry.state = QueueState::running;
  }
}

/// A row of `qconf -sc`.
struct Complex {
  std::string name;
  std::string type;
  std::string consumable;
};

std::vector<Complex> read_complexes(const std::string& output) {
  std::vector<Complex> complexes;
  for (const auto& line : words(output, "\n")) {
    const Strings fields = words(line);
    if (fields.size() >= 6 && !line.starts_with('#') && fields[4] != "NO") {
      complexes.push_back({fields[0], fields[2], fields[5]});
    }
  }
  return complexes;
}

/// Of those that count GPUs, the one with the shortest name: `gpu` before `gpu_mem`.
const Complex* gpu_complex(const std::vector<Complex>& complexes) {
  const Complex* best = nullptr;
  for (const Complex& complex : complexes) {
    const bool counts_gpus = (contains(lowercase(complex.name), "gpu") || complex.name == "cuda") &&
                             complex.consumable != "NO" && complex.type != "MEMORY";
    if (counts_gpus && (best == nullptr || complex.name.size() < best->name.size())) {
      best = &complex;
    }
  }
  return best;
}

void work_out_requests(const std::vector<Complex>& complexes, const Strings& environments,
                       SiteSettings& settings) {
  // A load value fails "-w e" unless it is only wished for. Nor is it counted per slot.
  if (const auto load = std::ranges::find(complexes, "mem_free", &Complex::name);
      load != complexes.end() && load->consumable == "NO") {
    settings.mem_request = {"-l", "mem_total={mem}M", "-soft", "-l", "mem_free={mem}M", "-hard"};
  }
  const auto shared_memory = std::ranges::find_first_of(
      environments, std::array{"smp", "sharedmem", "openmp", "omp", "threaded"});
  if (const Complex* gpu = gpu_complex(complexes)) {
    const char* const per_slot = gpu->type == "DOUBLE" ? "{gpu_ratio}" : "{gpus_per_cpu}";
    settings.gpu_request = {
        "-l", formatted("{}={}", gpu->name, gpu->consumable == "YES" ? per_slot : "{gpus}")};
  }
  if (shared_memory != environments.end()) {
    if (settings.gpu_request) {
      settings.cpu_request = {"-pe", *shared_memory, "{cpus}"};
    } else {
      // Then a slot is a GPU, and more cores would mean more GPUs.
      settings.gpu_request = {"-pe", *shared_memory, "{gpus}"};
      settings.cpu_request = Strings();
      settings.mem_request =
          settings.mem_request.value_or(Strings{"-l", "mem_free={mem_per_gpu}M"});
      return;
    }
  }
  // Never h_vmem: CUDA reserves far more address space than it uses.
  for (const char* name : {"rmem", "mem", "m_mem_free"}) {
    const auto memory = std::ranges::find(complexes, name, &Complex::name);
    if (memory != complexes.end() && memory->type == "MEMORY") {
      settings.mem_request = {
          "-l", formatted("{}={}M", name, memory->consumable == "YES" ? "{mem_per_cpu}" : "{mem}")};
      break;
    }
  }
}

/// From `qstat -F h_rt`: a line "QUEUE@HOST ...", and below it "qf:h_rt=[DAYS:]HH:MM:SS".
std::optional<Duration> read_queue_time_limit(const std::string& listing,
                                              const std::string& queue) {
  const size_t place = listing.find("\n" + queue + "@");
  const size_t start = listing.find("h_rt=", place);
  if (start == std::string::npos || start > listing.find("\n--", place)) {
    return std::nullopt;
  }
  std::string text = split(words(listing.substr(start, 32)).front(), '=').back();
  if (std::ranges::count(text, ':') == 3) {
    text[text.find(':')] = '-';
  }
  try {
    return parse_duration(text);
  } catch (const Error&) {
    return std::nullopt;  // "infinity"
  }
}

/// No option undoes a default of "-sync y". SIGKILL ends qsub's wait and leaves the job, which is
/// then found by its name.
Strings impatient_qsub() {
  return {"timeout", "-s", "KILL", "10", "qsub"};
}

bool asks_to_wait(const std::string& defaults) {
  return std::ranges::any_of(words(defaults, "\n"), [](const std::string& line) {
    const Strings options = words(line.substr(0, line.find('#')));
    return std::ranges::adjacent_find(options, [](const auto& option, const auto& value) {
             return option == "-sync" && !lowercase(value).starts_with('n');
           }) != options.end();
  });
}

class GridEngine final : public Scheduler {
 public:
  GridEngine(SiteSettings settings, std::string user)
      : m_settings(std::move(settings)), m_user(std::move(user)) {}

  Strings submit_command(const AllocationRequest& request) const override {
    if (request.log.find_first_of(",:$") != std::string::npos) {
      fail(Problem::refused, "Grid Engine cannot write to {}; set a work_dir without , : and $",
           request.log);
    }
    Strings command = with_request(submit_program(request.resources, m_settings, "qsub"), request);
    // It ignores the shebang, hence -S.
    append(command, {"-terse", "-r", "n", "-S", "/bin/sh", "-j", "y", "-o", request.log});
    // A .sge_request may tell qsub to wait for the job's start, or not to read the script.
    append(command, {"-now", "n", "-b", "n"});
    return command;
  }

  Strings launch_command(const AllocationRequest& request) const override {
    if (const Strings program = submit_program(request.resources, m_settings, "qsub");
        program != Strings{"qsub"} && program != impatient_qsub()) {
      return {};
    }
    Strings command = with_request({"qrsh"}, request);
    append(command, {"-now", "y", "-b", "y", "-noshell", "/bin/sh"});
    return command;
  }

  std::string_view script_lines() const override {
    return R"sh(# Grid Engine starts this in a login shell. /etc/profile may grant GPUs, but ~/.profile may not.
at_start() { tr '\0\n' '\n ' </proc/$$/environ; }
gpus_in() { grep -a ^CUDA_VISIBLE_DEVICES= || true; }
if [ -r ~/.profile ] && [ -r /proc/$$/environ ] &&
  [ "$(at_start | gpus_in)" != "$(env | gpus_in)" ]; then
  grant=$(at_start | env -i /bin/sh -c '{
    while read -r pair; do command export "$pair"; done; . /etc/profile; } >/dev/null 2>&1; env' |
    gpus_in)
  unset CUDA_VISIBLE_DEVICES
  [ -z "$grant" ] || export "$grant"
fi
)sh";
  }

  SubmitAnswer read_submission(const CommandResult& result) const override {
    // No option undoes -t or -verify in a .sge_request.
    if (const Strings id = split(last_lines(result.out, 1), '.');
        result.status == 0 && id.size() == 2 && parse_integer(id[0]) && contains(id[1], ":")) {
      return {
          .accepted = true, .id = id[0], .is_array = true};  // "20.1-3:1". One task wins the claim.
    }
    SubmitAnswer answer =
        read_submit_output(result, {"commlib", "timeout", "timed out", "unable to contact",
                                    "failed receiving", "unable to send"});
    if (answer.doubtful && contains(result.out, " -verify\n")) {
      return {.message = "qsub only described the job; take -verify out of your .sge_request"};
    }
    answer.message = replace_all(answer.message, "; Exiting.", "");
    if (contains(answer.message, "no suitable queues")) {
      answer.message += " (to ask for a load value such as mem_free, add -w w to scheduler_args)";
    }
    return answer;
  }

  Strings query_command(const Strings& /*names*/) const override {
    // With -s, since a .sge_qstat may choose other states.
    return {"qstat", "-xml", "-u", m_user, "-s", "prs"};
  }

  std::vector<QueueEntry> read_queue(const std::string& output) const override {
    pugi::xml_document document;
    if (!document.load_buffer(output.data(), output.size()) || !document.child("job_info")) {
      fail(Problem::system, "qstat printed no job list: {}", last_lines(output, 1));
    }
    std::vector<QueueEntry> entries;
    for (const auto& found : document.select_nodes("//job_list")) {
      const pugi::xml_node job = found.node();
      QueueEntry& entry = entries.emplace_back(
          QueueEntry{.name = job.child_value("JB_name"), .id = job.child_value("JB_job_number")});
      read_state_letters(job.child_value("state"), entry);
    }
    return entries;
  }

  Strings cancel_command(const std::string& name) const override { return {"qdel", name}; }

  Strings inquiry_command(const std::string& id, bool listed) const override {
    return {listed ? "qstat" : "qacct", "-j", id};
  }

  void read_inquiry(const std::string& output, QueueEntry& entry) const override {
    for (const auto& line : words(output, "\n")) {
      const Strings fields = words(line);
      if (line.starts_with("error reason") || line.starts_with("error_reason")) {
        // "error reason 1: DATE TIME [UID:PID]: WHAT"; Open Cluster Scheduler has the underscore.
        const size_t stamp_end = line.find("]: ");
        entry.reason += ": " + line.substr(stamp_end == std::string::npos ? 0 : stamp_end + 3);
      } else if (fields.size() > 2 && fields[0] == "failed") {
        entry.reason = "Grid Engine says " + join(fields, " ");
        // 44 is Univa's and Altair's "execd enforced h_rt limit".
        if (fields[1] == "37" || fields[1] == "44") {
          entry.verdict = JobState::timed_out;
        }
      }
    }
  }

  std::vector<Strings> survey_commands() const override {
    return {{"qconf", "-sc"},
            {"qconf", "-sql"},
            {"qconf", "-spl"},
            {"qconf", "-sel"},
            {"qstat", "-F", "h_rt"},
            {"sh", "-c",
             R"(cat "$SGE_ROOT/${SGE_CELL:-default}/common/sge_request" ~/.sge_request; true)"}};
  }

  Survey read_survey(const Strings& outputs) const override {
    Survey survey{.single_node = words(outputs.at(3)).size() == 1};
    const auto complexes = read_complexes(outputs.at(0));
    work_out_requests(complexes, words(outputs.at(2)), survey.settings);
    if (asks_to_wait(outputs.at(5))) {
      survey.settings.submit_command = impatient_qsub();
    }
    for (const auto& queue : words(outputs.at(1))) {
      // Where GPUs are a resource, asking for one finds the queue.
      survey.partitions.push_back(
          {.name = queue,
           .has_untyped_gpus = gpu_complex(complexes) == nullptr && contains(queue, "gpu"),
           .max_time = read_queue_time_limit(outputs.at(4), queue)});
    }
    return survey;
  }

 private:
  Strings with_request(Strings command, const AllocationRequest& request) const {
    const Resources& resources = request.resources;

    // Without "-w e", a request that no queue can ever serve is accepted, and waits for good.
    append(command,
           {"-w", "e", "-l", formatted("h_rt={}", Duration(scheduler_time(resources)).count())});
    append(command, resource_arguments(resources, m_settings,
                                       {.gpus = {"-l", "gpu={gpus_per_cpu}"},
                                        .cpus = {"-pe", "smp", "{cpus}"},
                                        .mem = {"-l", "mem_free={mem_per_cpu}M"}}));
    if (resources.partition) {
      append(command, {"-q", *resources.partition});
    }
    if (resources.account) {
      append(command, {"-P", *resources.account});
    }
    append(command, request.scheduler_args);
    // Without -notify, the only signal that it sends is SIGKILL.
    append(command, {"-notify", "-N", request.name});
    return command;
  }

  SiteSettings m_settings;
  std::string m_user;
};

}  // namespace

std::unique_ptr<Scheduler> make_grid_engine(const SiteSettings& settings, const Welcome& site) {
  return std::make_unique<GridEngine>(settings, site.user);
}

}  // namespace gpurun

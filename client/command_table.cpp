#include "client/command_table.hpp"

#include "client/commands/group.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

using Handler = Task<int> (*)(const Invocation&);

int parse_count(std::string_view text) {
  const auto number = parse_integer(text);
  if (!number || !std::in_range<int>(*number)) {
    fail(Problem::invalid, "'{}' is not a whole number", text);
  }
  return static_cast<int>(*number);
}

uint16_t parse_port(std::string_view text) {
  const auto number = parse_integer(text);
  if (!number || !std::in_range<uint16_t>(*number)) {
    fail(Problem::invalid, "'{}' is not a port; give a number up to 65535, or 0 for any", text);
  }
  return static_cast<uint16_t>(*number);
}

template <class Enum>
Enum parse_choice(std::string_view text) {
  const auto value = enum_named<Enum>(std::string(text));
  if (!value) {
    fail(Problem::invalid, "'{}' is not known; use one of: {}", text, enum_names<Enum>());
  }
  return *value;
}

std::string as_text(std::string_view text) {
  return std::string(text);
}

std::string as_absolute_path(std::string_view text) {
  if (text.empty()) {
    fail(Problem::invalid, "the path is empty; name a file or a folder");
  }
  return (text.starts_with('/') ? Path(text) : current_folder() / text).lexically_normal();
}

/// `NAME=VALUE`, or `NAME` for its value here.
void add_variable(Environment& environment, const std::string& assignment) {
  const size_t equals = assignment.find('=');
  const Environment here = current_environment();
  if (equals != std::string::npos) {
    environment[assignment.substr(0, equals)] = assignment.substr(equals + 1);
  } else if (here.contains(assignment)) {
    environment[assignment] = here.at(assignment);
  } else {
    fail(Problem::invalid, "{} is not set here; write {}=VALUE", assignment, assignment);
  }
}

void add_link(Environment& links, const std::string& assignment) {
  const size_t equals = assignment.find('=');
  if (equals == std::string::npos || equals == 0 || equals + 1 == assignment.size()) {
    fail(Problem::invalid, "'{}' is not NAME=CLUSTER_PATH, as in data=/scratch/me/data",
         assignment);
  }
  links[(Path(assignment.substr(0, equals)) / "").lexically_normal().parent_path()] =
      assignment.substr(equals + 1);
}

/// Adds to one command's options.
class Options {
 public:
  explicit Options(CommandEntry& command) : m_command(&command) {}

  Options& flag(std::string_view names, bool& target, std::string_view help) {
    return add({OptionKind::flag, names, "", help,
                [&target](const std::string& /*empty*/) { target = true; }});
  }

  Options& flag_with_value(std::string_view names, std::string_view choices, std::string_view help,
                           std::optional<std::string>& target) {
    const auto take = [&target, choices](const std::string& text) {
      target = text.empty() ? split(choices, '|').front() : text;
    };
    return add({OptionKind::flag_with_value, names, choices, help, take});
  }

  Options& each(std::string_view names, std::string_view placeholder, std::string_view help,
                std::function<void(const std::string&)> take) {
    return add({OptionKind::value, names, placeholder, help, std::move(take)});
  }

  Options& list(std::string_view names, std::string_view placeholder, std::string_view help,
                Strings& target) {
    return each(names, placeholder, help,
                [&target](const std::string& text) { target.push_back(text); });
  }

  /// The last one counts.
  template <class T>
  Options& value(std::string_view names, std::string_view placeholder, std::string_view help,
                 std::optional<T>& target, T (*parse)(std::string_view)) {
    return each(names, placeholder, help,
                [&target, parse](const std::string& text) { target = parse(text); });
  }

  Options& operand(std::string_view name, std::string& target, std::string_view help) {
    return add({OptionKind::operand, name, "", help,
                [&target](const std::string& text) { target = text; }});
  }

  Options& optional_operand(std::string_view name, std::optional<std::string>& target,
                            std::string_view help) {
    return add({OptionKind::optional_operand, name, "", help,
                [&target](const std::string& text) { target = text; }});
  }

  Options& program(ProgramPlace place) {
    m_command->program = place;
    return *this;
  }

 private:
  Options& add(OptionEntry option) {
    m_command->options.push_back(std::move(option));
    return *this;
  }

  CommandEntry* m_command;
};

class TableMaker {
 public:
  explicit TableMaker(Invocation& invocation) : m_invocation(invocation) {}

  CommandEntry make() {
    add_submitting_commands();
    add_job_commands();
    add_ide_commands();
    add_program_commands();
    add_login_commands();
    add_site_commands(add_group("site", "Add and look after clusters"));
    add_gateway_commands(add_group("gateway", "The background service that keeps your jobs"));
    add_user_commands(add_group("user", "Manage the users of a group's gateway, on its machine"));
    return std::move(m_root);
  }

 private:
  CommandEntry& add_group(std::string_view name, std::string_view help) {
    return m_root.subcommands.emplace_back(CommandEntry{name, help});
  }

  Options add(CommandEntry& parent, std::string_view name, Handler handler, std::string_view help) {
    return Options(parent.subcommands.emplace_back(CommandEntry{name, help, handler}))
        .flag("--json", m_invocation.json, "Report in JSON")
        .flag("-q,--quiet", m_invocation.quiet, "Say nothing but errors");
  }

  Options add_for_job(std::string_view name, Handler handler, std::string_view help) {
    return add(m_root, name, handler, help)
        .operand("ID", m_invocation.subject, "A job's id, or 'last'");
  }

  Options add_place_options(Options options) {
    Resources& resources = m_invocation.job.resources;
    return options
        .value("--site", "NAME", "Where to run (default: the first site added)",
               m_invocation.job.site, as_text)
        .value("--partition", "NAME", "Slurm partition or Grid Engine queue", resources.partition,
               as_text)
        .value("--gpu-type", "TYPE", "The scheduler's name for a GPU model", resources.gpu_type,
               as_text);
  }

  Options add_resource_options(Options options) {
    JobSpec& job = m_invocation.job;
    Resources& resources = job.resources;
    return add_place_options(options)
        .value("--gpus", "N", "GPUs, on one node (default: 1)", resources.gpus, parse_count)
        .value("--cpus", "N", "CPU cores", resources.cpus, parse_count)
        .value("--mem", "SIZE", "Memory in all, such as 16G", resources.mem, parse_size)
        .value("--time", "DURATION",
               "Time limit, such as 90m or 1:30:00 (default: 30m; for a hold, 4h)", resources.time,
               parse_duration)
        .value("--account", "NAME", "Slurm account or Grid Engine project", resources.account,
               as_text)
        .list("--scheduler-arg", "ARG", "One more argument for sbatch or qsub", job.scheduler_args)
        .flag("--fresh", job.fresh, "Go to the scheduler, even if a hold fits");
  }

  Options add_environment_options(Options options) {
    JobSpec& job = m_invocation.job;
    return options
        .list("--module", "NAME", "A module to load on the node (default: the CUDA that fits)",
              job.modules)
        .each("--env", "NAME[=VALUE]", "A variable for the program",
              [&job](const std::string& assignment) { add_variable(job.env, assignment); });
  }

  Options add_job_options(Options options) {
    JobSpec& job = m_invocation.job;
    return add_environment_options(add_resource_options(options))
        .value("--hold", "DURATION",
               "Keep the GPU for later jobs, until it has been idle this long", m_invocation.idle,
               parse_duration)
        .flag("--now", job.now, "Start at once through srun or qrsh, if something is free")
        .list("--out", "GLOB", "Bring back only the files that match", job.outputs)
        .value("--name", "NAME", "What 'gpurun ls' calls the job", job.name, as_text)
        .flag("--no-check", m_invocation.no_check, "Run it even if it seems certain to fail");
  }

  /// For a job that is not debugged.
  Options add_running_options(Options options) {
    return add_job_options(options)
        .flag("-t,--tty", m_invocation.tty, "Give the program a full terminal, as ssh does")
        .flag_with_value("--profile", "tracer|nvprof|nsys|ncu",
                         "Print where the GPU's time went; or run under NVIDIA's tool",
                         m_invocation.profile)
        .flag_with_value("--sanitize", "memcheck|racecheck|initcheck|synccheck",
                         "Run under compute-sanitizer", m_invocation.sanitize)
        .list("--tool-arg", "ARG", "One more argument for NVIDIA's tool", m_invocation.tool_args)
        .flag("-d,--detach", m_invocation.detach,
              "Print the job's id once it is queued, and return")
        .flag("--dry-run", m_invocation.dry_run,
              "Show the scheduler command and script, and submit nothing");
  }

  Options add_packing_options(Options options) {
    JobSpec& job = m_invocation.job;
    PackOptions& packing = m_invocation.packing;
    return options.flag("--remote", job.remote, "PROGRAM is already on the cluster")
        .list("--in", "PATH", "A file or folder to send along", packing.inputs)
        .flag("--bare", packing.bare, "Send only what is named, not this folder")
        .each("--link", "NAME=CLUSTER_PATH", "Show data that is on the cluster under NAME",
              [&job](const std::string& assignment) { add_link(job.links, assignment); })
        .value("--workdir", "CLUSTER_PATH", "Run in this folder of the cluster", job.workdir,
               as_text)
        .list("--nvcc-arg", "ARG", "One more argument for nvcc, if PROGRAM is a .cu file",
              packing.nvcc_args);
  }

  void add_launcher(std::string_view name, Handler handler, ProgramPlace place,
                    std::string_view help) {
    add_packing_options(add_running_options(add(m_root, name, handler, help))).program(place);
  }

  void add_submitting_commands() {
    add_launcher("submit", submit_command, ProgramPlace::among_options,
                 "Run a program on a GPU node: submit PROGRAM [ARG...] [OPTION...] [-- ARG...]");
    add_launcher("run", run_command, ProgramPlace::after_options,
                 "The same, but cancelled if gpurun dies: run [OPTION...] PROGRAM [ARG...]");
    add_running_options(
        add_for_job("rerun", rerun_command, "Run a job again, with the very same files"));
    add_resource_options(
        add(m_root, "hold", hold_command, "Get a GPU, and keep it for the jobs that follow"))
        .value("--idle", "DURATION", "End it after this long with no job (default: 10m)",
               m_invocation.idle, parse_duration);
    add(m_root, "release", release_command, "End holds, each as soon as its jobs are done")
        .optional_operand("HOLD", m_invocation.hold_id, "A hold's id (default: all)")
        .value("--site", "NAME", "Only this site's", m_invocation.job.site, as_text);
  }

  void add_job_commands() {
    add(m_root, "ls", ls_command, "List jobs and holds")
        .flag("--holds", m_invocation.holds_only, "Only the holds")
        .flag("-a,--all", m_invocation.all, "All, not only the latest 50")
        .value("--site", "NAME", "Only this site's", m_invocation.job.site, as_text)
        .value("--state", "STATE", "Only those in this state", m_invocation.state,
               parse_choice<JobState>);
    add_for_job("status", status_command, "Show a job");
    add_for_job("logs", logs_command, "Print a job's output")
        .flag("-f,--follow", m_invocation.follow, "Go on until the job ends");
    add_for_job("wait", wait_command, "Wait for a job, and exit with its status");
    add_for_job("cancel", cancel_command, "End a job, and wait until the scheduler confirms it")
        .flag("--force", m_invocation.force, "SIGKILL at once, with no SIGTERM first");
    add_for_job("fetch", fetch_command, "Bring back the files that a job has written so far")
        .list("--out", "GLOB", "Only those that match (default: the job's own --out)",
              m_invocation.job.outputs)
        .value("--to", "DIR", "(default: the folder that it was submitted from)",
               m_invocation.folder, as_absolute_path);
    add_for_job("profile", profile_command, "Show the profile of a job that has --profile")
        .flag("--gpu-trace", m_invocation.gpu_trace, "Each kernel and copy, not the summary")
        .flag("--csv", m_invocation.csv, "Report in CSV")
        .value("--diff", "OTHER", "What has changed since job OTHER", m_invocation.diff, as_text)
        .value("--trace", "FILE", "Write the timeline for Perfetto", m_invocation.trace_file,
               as_text);
    add_for_job("rm", rm_command, "Remove an ended job, its output and its files on the cluster");
    add(m_root, "dashboard", dashboard_command, "Open the web dashboard in your browser, logged in")
        .flag("--print", m_invocation.print_only, "Print a one-time address instead of opening it");
  }

  void add_ide_commands() {
    add_packing_options(
        add_job_options(add(m_root, "debug", debug_command,
                            "Open cuda-gdb on a program on a GPU node: debug [OPTION...] PROGRAM "
                            "[ARG...]")))
        .program(ProgramPlace::after_options)
        .flag("--stdio", m_invocation.stdio, "Serve gdb's 'target remote | gpurun debug --stdio'")
        .value("--port", "N", "Serve a debugger that dials this loopback port", m_invocation.port,
               parse_port)
        .value("--debugger", "PATH", "(default: cuda-gdb, or else gdb)", m_invocation.debugger,
               as_text)
        .list("--gdb-arg", "ARG", "One more argument for the debugger", m_invocation.client_args)
        .value("--stdin", "FILE", "The program's input", m_invocation.stdin_file, as_text);
    add_environment_options(
        add_resource_options(add(m_root, "ssh", ssh_command,
                                 "Log in to your hold, taking one if need be: ssh [OPTION...] "
                                 "[COMMAND...]")))
        .program(ProgramPlace::after_options)
        .value("--id", "HOLD", "Which hold (default: the site's newest)", m_invocation.hold_id,
               as_text)
        .value("--idle", "DURATION", "End the hold after this long unused (default: 10m)",
               m_invocation.idle, parse_duration)
        .flag("-t,--tty", m_invocation.tty, "Give the command a terminal")
        .list("--ssh-arg", "ARG", "One more argument for ssh, such as -L8888:localhost:8888",
              m_invocation.client_args)
        .value("--port", "N", "Offer logins on this loopback port", m_invocation.port, parse_port)
        .flag("--stdio", m_invocation.stdio, "Be ssh's ProxyCommand; never takes a hold")
        .flag("--config", m_invocation.print_only, "Print the block 'Host gpurun-SITE' for ssh");
    add(m_root, "ide", ide_command, "Write settings for an IDE")
        .operand("NAME", m_invocation.subject,
                 "nsight-eclipse, vscode, nsight-compute, geany, visual-studio, cmake or ssh")
        .optional_operand("PROGRAM", m_invocation.ide_program, "What to run (default: a.out)")
        .value("--site", "NAME", "Where to run (default: the first site added)",
               m_invocation.job.site, as_text);
  }

  void add_program_commands() {
    add(m_root, "inspect", inspect_command, "Show what a program needs, without running it")
        .operand("PROGRAM", m_invocation.subject, "A Linux program or library");
    add_place_options(add(m_root, "flags", flags_command, "Print the nvcc flags that fit a site"));
    add_place_options(add(m_root, "doctor", doctor_command,
                          "Check each step from your toolkit to a kernel on a GPU"));
  }

  void add_site_commands(CommandEntry& parent) {
    SiteSettings& site = m_invocation.site;
    const auto add_for_site = [&](std::string_view name, Handler handler, std::string_view help) {
      return add(parent, name, handler, help)
          .operand("NAME", m_invocation.subject, "Your name for the site");
    };
    const auto add_for_any_site = [&](std::string_view name, Handler handler,
                                      std::string_view help) {
      return add(parent, name, handler, help)
          .optional_operand("NAME", m_invocation.job.site, "(default: the default site)");
    };
    add_for_site("add", site_add_command, "Log in, find the scheduler and install the agent")
        .value("--ssh", "DEST", "The login node, as for ssh (default: this machine)", site.ssh,
               as_text)
        .value("--ssh-config", "FILE", "In place of ~/.ssh/config", site.ssh_config,
               as_absolute_path)
        .value("--transport", "openssh|libssh2", "(default: openssh)", site.transport,
               parse_choice<TransportKind>)
        .value("--scheduler", "slurm|sge|local", "(default: the one that answers)", site.scheduler,
               parse_choice<SchedulerKind>)
        .value("--preset", "NAME", "Ready settings for a known cluster, or 'none'", site.preset,
               as_text)
        .value("--partition", "NAME", "Partition or queue for its jobs", site.partition, as_text)
        .value("--account", "NAME", "Account or project for its jobs", site.account, as_text)
        .value("--work-dir", "DIR", "A folder that login and GPU nodes share (default: ~)",
               site.work_dir, as_text);
    add(parent, "ls", site_ls_command, "List sites");
    add_for_any_site("show", site_show_command, "Show a site's settings and nodes");
    add_place_options(add_for_any_site("probe", site_probe_command,
                                       "Look at its GPU nodes, with a short job on each kind"));
    add_for_any_site("login", site_login_command, "Log in now, answering any questions");
    add_for_site("rm", site_rm_command, "Forget a site")
        .flag("--purge", m_invocation.purge, "First remove all that gpurun has put on the cluster")
        .flag("--force", m_invocation.force, "With --purge: also results that were never fetched");
  }

  void add_login_commands() {
    GroupOptions& group = m_invocation.group;
    add(m_root, "login", login_command, "Use your group's gateway; asks for your token")
        .optional_operand("URL", group.url,
                          "Its address (default: the present one, to accept new sites)")
        .value("--ca", "FILE", "Trust this certificate, not the system's authorities",
               group.ca_file, as_absolute_path);
    add(m_root, "logout", logout_command, "Return to a gateway of your own");
  }

  void add_user_commands(CommandEntry& parent) {
    GroupOptions& group = m_invocation.group;
    const auto add_for_user = [&](std::string_view name, Handler handler, std::string_view help) {
      return add(parent, name, handler, help)
          .operand("NAME", m_invocation.subject, "The user's name");
    };
    const auto with_settings = [&](Options options) {
      return options
          .list("--account", "[SITE=]ACCOUNT",
                "The user's cluster account (default: the user's name)", group.accounts)
          .value("--quota", "SIZE", "Storage on the gateway (default: group.toml's)", group.quota,
                 parse_size);
    };
    const auto with_label = [&](Options options) {
      options.value("--label", "TEXT", "What 'gpurun user ls' calls the token", group.label,
                    as_text);
    };
    with_label(with_settings(
        add_for_user("add", user_add_command, "Add a user, and print a first token")));
    with_settings(add_for_user("set", user_set_command, "Change a user's accounts or quota"));
    add(parent, "ls", user_ls_command, "List users, their storage and their tokens");
    add_for_user("rm", user_rm_command, "Remove a user, with all that the gateway keeps for them")
        .flag("--force", m_invocation.force, "Even with active jobs");
    with_label(add_for_user("token", user_token_command, "Print a new token for a user"));
    add(parent, "revoke", user_revoke_command, "End a token and its connections")
        .operand("TOKEN", m_invocation.subject, "Its number in 'gpurun user ls'");
  }

  void add_gateway_commands(CommandEntry& parent) {
    add(parent, "status", gateway_status_command, "Show where it runs");
    add(parent, "stop", gateway_stop_command,
        "Stop it; jobs go on, and the next command starts it again");
  }

  Invocation& m_invocation;
  CommandEntry m_root{"gpurun", "Runs a program on a cluster's GPU as if it ran here."};
};

}  // namespace

CommandEntry command_table(Invocation& invocation) {
  return TableMaker(invocation).make();
}

}  // namespace gpurun

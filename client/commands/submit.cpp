// submit, run and rerun.
#include "client/commands/submit.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "client/console.hpp"
#include "client/fetch.hpp"
#include "client/job_narrator.hpp"
#include "client/packer.hpp"
#include "client/profiling.hpp"
#include "client/prompter.hpp"
#include "client/settings.hpp"
#include "client/stdin_feed.hpp"
#include "client/submission.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

Task<int> show_plan(GatewayClient& gateway, const JobSpec& spec, bool json) {
  Prompter prompter;
  co_await prompter.start(gateway);
  const auto plan = co_await gateway.post<JobPlan>("/v1/plans", spec);
  for (const auto& note : plan.notes) {
    console().say(note);
  }
  if (json) {
    console().print_json(plan);
  } else if (plan.hold) {
    console().print(
        formatted("# At {}: {}\n# It would run in hold {}, with no scheduler command.\n", plan.site,
                  describe(plan.resources), *plan.hold));
  } else {
    console().print(formatted("# At {}: {}{}{}\n{} <<'SCRIPT'\n{}SCRIPT\n", plan.site,
                              describe(plan.resources), plan.modules.empty() ? "" : "; modules: ",
                              join(plan.modules, " "), shell_line(plan.command), plan.script));
  }
  co_return 0;
}

/// With no client to feed it, a job can still have a file as its stdin.
void attach_stdin_file(JobSpec& spec, Package& package) {
  int waiting = 0;
  if (const auto offset = stdin_file_offset()) {
    spec.stdin_file = package.add_open_file(duplicate(STDIN_FILENO), *offset);
  } else if (isatty(STDIN_FILENO) == 0 && ioctl(STDIN_FILENO, FIONREAD, &waiting) == 0 &&
             waiting > 0) {
    console().say("a detached job does not read a pipe; give it a file with < FILE");
  }
}

Task<int> submit_detached(GatewayClient& gateway, const std::string& id, bool json) {
  const Job job = co_await await_queued(gateway, id);
  if (!job.queued_at) {
    tell_end(job);
    co_await forget_if_refused(gateway, job);
    co_return job.exit_code.value_or(k_exit_own_failure);
  }
  console().say(formatted("job {} is at {} ({}); follow it with 'gpurun logs -f {}'", job.id,
                          job.site, describe(job.resources), job.id));
  if (json) {
    console().print_json(job);
  } else {
    console().print(job.id + "\n");
  }
  co_return 0;
}

/// What the options say of how the job is run, as against what it is.
void apply_manner(const Invocation& invocation, JobSpec& spec, Package& package) {
  if (invocation.tty && invocation.detach) {
    fail(Problem::invalid, "a terminal needs you to be there; leave out --tty or --detach");
  }
  spec.terminal = invocation.detach ? Terminal() : describe_terminal();
  spec.terminal.full = invocation.tty;
  if (invocation.detach) {
    spec.attachment = Attachment::detached;
    attach_stdin_file(spec, package);
  }
  if (invocation.stdin_file) {
    spec.stdin_file = package.add_open_file(open_file(*invocation.stdin_file, O_RDONLY));
  }
  apply_profile_options(invocation, spec, package);
  spec.hold = invocation.idle ? std::optional(HoldRequest{*invocation.idle}) : std::nullopt;
  spec.fresh = invocation.job.fresh;
  spec.now = invocation.job.now;
  if (invocation.no_check && spec.needs) {
    spec.needs->check = FitCheck::off;
  }
}

void tell_what_travels(const Selection& selection) {
  if (selection.files.size() > 1 || selection.left_out_count > 0 ||
      (selection.folder_stays && !selection.files.empty())) {
    console().say(selection.summary);
  }
}

Task<int> launch(const Invocation& invocation, GatewayClient& gateway, JobSpec spec,
                 Package& package, const Selection& selection, Attend attend) {
  apply_manner(invocation, spec, package);
  validate(spec);
  if (invocation.dry_run) {
    tell_what_travels(selection);
    co_return co_await show_plan(gateway, spec, invocation.json);
  }
  const Job accepted = co_await submit_job(gateway, spec, package);
  tell_what_travels(selection);
  if (invocation.detach) {
    co_return co_await submit_detached(gateway, accepted.id, invocation.json);
  }
  Task<Job> attending = attend ? attend(gateway, spec, accepted.id)
                               : attend_job(gateway, accepted.id, spec.terminal.full);
  const Job job = co_await std::move(attending);
  co_await tell_profile(gateway, job);
  tell_end(job);
  if (job.state == JobState::failed && job.started_at && selection.left_out_count > 0) {
    console().say(describe_left_out(selection));
  }
  if (job.folder) {
    const FetchOptions automatic{.limit = k_automatic_fetch_limit};
    co_await fetch_results(gateway, job, automatic);
  }
  if (invocation.json) {
    console().report_on_stderr(to_json(job));  // stdout is the program's.
  }
  co_await forget_if_refused(gateway, job);
  co_return job.exit_code.value_or(k_exit_own_failure);
}

}  // namespace

Task<int> launch_program(const Invocation& invocation, Attachment attachment, Attend attend) {
  GatewayClient gateway;
  JobSpec spec = invocation.job;
  if (spec.program.empty()) {
    fail(Problem::invalid, "name the program to run, as in: gpurun submit ./a.out --gpus 1");
  }
  spec.attachment = attachment;
  const ProjectSettings settings = load_settings(gateway.home(), current_folder());
  apply_defaults(spec, settings);
  validate(spec.resources);
  Package package(gateway.home());
  PackOptions packing = invocation.packing;
  if (!spec.workdir) {
    apply_file_defaults(spec, packing, settings);
  } else if (!packing.inputs.empty() || !spec.links.empty() || !spec.outputs.empty()) {
    fail(Problem::invalid,
         "with --workdir only the program travels, and nothing comes back; leave out --in, --link "
         "and --out, or use --link in its place");
  }
  const Selection selection = co_await pack_job(spec, packing, gateway, package);
  co_return co_await launch(invocation, gateway, std::move(spec), package, selection,
                            std::move(attend));
}

Task<int> submit_command(const Invocation& invocation) {
  return launch_program(invocation, Attachment::attached);
}

Task<int> run_command(const Invocation& invocation) {
  return launch_program(invocation, Attachment::bound);
}

Task<int> rerun_command(const Invocation& invocation) {
  GatewayClient gateway;
  const auto earlier = co_await gateway.get<JobDetail>(job_path(invocation.subject));
  JobSpec changes = invocation.job;
  apply_defaults(changes,
                 {earlier.spec.resources, earlier.site, earlier.spec.modules, earlier.spec.env});
  JobSpec spec = earlier.spec;
  spec.resources = changes.resources;
  spec.site = changes.site;
  spec.modules = changes.modules;
  spec.env = changes.env;
  spec.name = changes.name ? changes.name : spec.name;
  append(spec.scheduler_args, changes.scheduler_args);
  spec.attachment = Attachment::attached;
  spec.debug.reset();
  Package package(gateway.home());
  const Selection as_before;
  spec.outputs = changes.outputs.empty() ? spec.outputs : changes.outputs;
  co_return co_await launch(invocation, gateway, std::move(spec), package, as_before, nullptr);
}

}  // namespace gpurun

// What the user typed, and the commands that act on it. Each returns the exit status.
#pragma once

#include "client/group_options.hpp"
#include "client/packer.hpp"
#include "schema/site.hpp"

namespace gpurun {

struct Invocation {
  Task<int> (*command)(const Invocation&) = nullptr;
  bool json = false;
  bool quiet = false;

  /// A job's id, a site's name or a file.
  std::string subject;
  /// Of a job to submit: only what the options say. `program` is as typed.
  JobSpec job;
  /// Of a site to add.
  SiteSettings site;

  GroupOptions group;
  PackOptions packing;
  /// Of a hold.
  std::optional<Duration> idle;
  std::optional<std::string> hold_id;
  /// Where to fetch to.
  std::optional<std::string> folder;

  /// As typed; see apply_profile_options().
  std::optional<std::string> profile;
  std::optional<std::string> sanitize;
  Strings tool_args;
  /// What 'gpurun profile' shows in place of the summary, and how.
  bool gpu_trace = false;
  bool csv = false;
  std::optional<std::string> diff;
  std::optional<std::string> trace_file;

  /// How 'debug' and 'ssh' are offered, if not by starting the debugger or ssh itself.
  bool stdio = false;
  std::optional<uint16_t> port;
  std::optional<std::string> debugger;
  /// For the debugger, or for ssh.
  Strings client_args;
  std::optional<std::string> stdin_file;
  /// The program that an IDE's settings are for.
  std::optional<std::string> ide_program;

  bool print_only = false;
  bool purge = false;
  bool tty = false;
  bool holds_only = false;
  bool no_check = false;
  bool detach = false;
  bool dry_run = false;
  bool follow = false;
  bool force = false;
  bool all = false;
  std::optional<JobState> state;
};

Task<int> submit_command(const Invocation& invocation);
Task<int> run_command(const Invocation& invocation);
Task<int> rerun_command(const Invocation& invocation);

Task<int> ls_command(const Invocation& invocation);
Task<int> status_command(const Invocation& invocation);
Task<int> logs_command(const Invocation& invocation);
Task<int> wait_command(const Invocation& invocation);
Task<int> cancel_command(const Invocation& invocation);
Task<int> fetch_command(const Invocation& invocation);
Task<int> rm_command(const Invocation& invocation);
Task<int> profile_command(const Invocation& invocation);
Task<int> dashboard_command(const Invocation& invocation);

Task<int> debug_command(const Invocation& invocation);
Task<int> ssh_command(const Invocation& invocation);
Task<int> ide_command(const Invocation& invocation);

Task<int> hold_command(const Invocation& invocation);
Task<int> release_command(const Invocation& invocation);

Task<int> inspect_command(const Invocation& invocation);
Task<int> flags_command(const Invocation& invocation);
Task<int> doctor_command(const Invocation& invocation);

Task<int> site_add_command(const Invocation& invocation);
Task<int> site_ls_command(const Invocation& invocation);
Task<int> site_show_command(const Invocation& invocation);
Task<int> site_login_command(const Invocation& invocation);
Task<int> site_probe_command(const Invocation& invocation);
Task<int> site_rm_command(const Invocation& invocation);

Task<int> gateway_status_command(const Invocation& invocation);
Task<int> gateway_stop_command(const Invocation& invocation);

}  // namespace gpurun

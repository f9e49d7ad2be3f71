// A site: a place where jobs run. docs/sites.md describes each setting.
#pragma once

#include "schema/job.hpp"
#include "schema/node.hpp"

namespace gpurun {

constexpr std::string_view k_local_site = "local";

enum class SchedulerKind { slurm, sge, local };
BOOST_DESCRIBE_ENUM(SchedulerKind, slurm, sge, local)

enum class TransportKind { openssh, libssh2 };
BOOST_DESCRIBE_ENUM(TransportKind, openssh, libssh2)

/// A kind of node as a site's documentation describes it. That steers jobs, but refuses none.
struct DescribedNode {
  std::optional<std::string> partition;
  std::optional<std::string> gpu_type;
  std::optional<std::string> gpu;
  std::optional<std::string> architecture;
  std::optional<std::string> glibc;
  std::optional<std::string> driver;
  /// In place of the site's, for jobs in this partition.
  Strings submit_command;
};
BOOST_DESCRIBE_STRUCT(DescribedNode, (),
                      (partition, gpu_type, gpu, architecture, glibc, driver, submit_command))

/// The content of a site's file. The inherited resources are the defaults for its jobs.
struct SiteSettings : Resources {
  std::optional<std::string> preset;
  std::optional<std::string> ssh;
  std::optional<std::string> ssh_config;
  std::optional<TransportKind> transport;
  std::optional<SchedulerKind> scheduler;
  std::optional<bool> is_default;
  std::optional<std::string> work_dir;

  Strings submit_command;
  Strings scheduler_args;
  Strings query_args;
  std::optional<Strings> gpu_request;
  std::optional<Strings> gpu_type_request;
  std::map<std::string, std::string> gpu_type_names;
  std::optional<Strings> cpu_request;
  std::optional<Strings> mem_request;
  std::optional<int> cpus_per_gpu;
  std::optional<ByteSize> mem_per_gpu;

  Strings setup;
  Strings modules;
  Strings cuda_paths;
  Environment env;
  Strings launch_wrapper;
  std::optional<bool> ship_glibc;
  std::vector<DescribedNode> nodes;

  std::optional<Duration> hold_time;
  std::optional<ByteSize> cache_size;
  std::optional<ByteSize> max_output;
  std::optional<Duration> query_interval;
  std::optional<Duration> file_delay;
  std::optional<bool> direct;
  std::optional<bool> holds;
  std::optional<bool> sshd;
};
BOOST_DESCRIBE_STRUCT(SiteSettings, (Resources),
                      (preset, ssh, ssh_config, transport, scheduler, is_default, work_dir,
                       submit_command, scheduler_args, query_args, gpu_request, gpu_type_request,
                       gpu_type_names, cpu_request, mem_request, cpus_per_gpu, mem_per_gpu, setup,
                       modules, cuda_paths, env, launch_wrapper, ship_glibc, nodes, hold_time,
                       cache_size, max_output, query_interval, file_delay, direct, holds, sshd))

constexpr Duration k_default_time_limit = 30min;
constexpr ByteSize k_default_cache_size{5 * k_gib};
constexpr Duration k_default_query_interval = 30s;
/// NFS clients may believe for 60 s that a file is missing.
constexpr Duration k_default_file_delay = 90s;

/// Replaces each `{name}` in a setting; throws on a name that `values` lacks.
std::string fill_template(std::string_view pattern, const Environment& values);

void validate(const SiteSettings& settings);
void validate_site_name(std::string_view name);

enum class LinkState { disconnected, connecting, connected, login_needed };
BOOST_DESCRIBE_ENUM(LinkState, disconnected, connecting, connected, login_needed)

struct SiteInfo {
  std::string name;
  bool is_default = false;
  LinkState link = LinkState::disconnected;
  std::optional<std::string> link_problem;
  std::optional<std::string> settings_file;
  /// With its preset's filled in.
  SiteSettings settings;
  std::vector<NodeKind> kinds;
  Strings notes;
};
BOOST_DESCRIBE_STRUCT(SiteInfo, (),
                      (name, is_default, link, link_problem, settings_file, settings, kinds, notes))

}  // namespace gpurun

// A job: one run of a program. openapi.yaml describes each member.
#pragma once

#include "schema/program.hpp"

namespace gpurun {

using Environment = std::map<std::string, std::string>;

constexpr int k_exit_timed_out = 124;
constexpr int k_exit_own_failure = 125;
constexpr int k_exit_signal_base = 128;

/// Most stdin that may be on its way to a program; it bounds every buffer along the path.
constexpr size_t k_input_window = 4 * k_mib;

constexpr size_t k_max_files = 50'000;

struct Resources {
  std::optional<int> gpus;
  std::optional<std::string> gpu_type;
  std::optional<int> cpus;
  std::optional<ByteSize> mem;
  std::optional<Duration> time;
  std::optional<std::string> partition;
  std::optional<std::string> account;
};
BOOST_DESCRIBE_STRUCT(Resources, (), (gpus, gpu_type, cpus, mem, time, partition, account))

/// `wanted`, with what it leaves open taken from `defaults`.
Resources with_defaults(Resources wanted, const Resources& defaults);

/// "1 GPU (a100), 4 CPUs, 16.0 GiB, partition gpu, time limit 30m"
std::string describe(const Resources& resources);

struct InputFile : Blob {
  std::string path;
  bool executable = false;
  /// Seconds since 1970; 0 for the time of the copy.
  int64_t modified = 0;
};
BOOST_DESCRIBE_STRUCT(InputFile, (Blob), (path, executable, modified))

/// Small files that travel and are cached as one blob: their contents, end to end.
struct Pack : Blob {
  /// Places in JobSpec::files.
  std::vector<uint32_t> files;
};
BOOST_DESCRIBE_STRUCT(Pack, (Blob), (files))

constexpr uint64_t k_max_pack_size = k_mib;

/// A file that a program has made or changed.
struct ResultFile {
  std::string path;
  uint64_t size = 0;
  int64_t modified_ns = 0;
  bool executable = false;
};
BOOST_DESCRIBE_STRUCT(ResultFile, (), (path, size, modified_ns, executable))

/// Which of the user's output streams are terminals, and of what kind.
struct Terminal {
  bool on_stdout = false;
  bool on_stderr = false;
  uint16_t rows = 0;
  uint16_t columns = 0;
  std::string type;
  /// One ordinary terminal for all three streams, as a login has.
  bool full = false;
};
BOOST_DESCRIBE_STRUCT(Terminal, (), (on_stdout, on_stderr, rows, columns, type, full))

struct TerminalSize {
  uint16_t rows = 0;
  uint16_t columns = 0;
  bool operator==(const TerminalSize&) const = default;
};
BOOST_DESCRIBE_STRUCT(TerminalSize, (), (rows, columns))

/// Keep the job's allocation for later jobs.
struct HoldRequest {
  /// It ends after this long with no job.
  Duration idle{};
  /// The longest that it lasts.
  std::optional<Duration> time;
  /// The job is there only to get the hold.
  bool placeholder = false;
};
BOOST_DESCRIBE_STRUCT(HoldRequest, (), (idle, time, placeholder))

/// What the job is to the client that submitted it.
enum class Attachment {
  detached,  ///< Nothing.
  attached,  ///< It feeds stdin; if it goes away, stdin ends.
  bound,     ///< It feeds stdin; if it goes away, the job is cancelled.
};
BOOST_DESCRIBE_ENUM(Attachment, detached, attached, bound)

/// How to make the program with nvcc. Paths are the laptop's, without the leading slash, so that
/// `#include "../common/book.h"` finds its file.
struct SourceBuild {
  /// Where nvcc runs.
  std::string folder;
  std::vector<InputFile> files;
  /// All but the output and the GPU targets.
  Strings arguments;
  /// False if the result may depend on a file that is not among `files`.
  bool cacheable = true;
};
BOOST_DESCRIBE_STRUCT(SourceBuild, (), (folder, files, arguments, cacheable))

enum class FitCheck {
  strict,
  advisory,  ///< Steers and warns: a script may never start the program that was inspected.
  off,
};
BOOST_DESCRIBE_ENUM(FitCheck, strict, advisory, off)

/// What the client has found out about a job's programs.
struct ProgramNeeds {
  /// Of the program, or of the one that a script most likely starts.
  ProgramFacts facts;
  std::string name;
  /// All that were inspected.
  Strings programs;
  /// Of all of those.
  std::vector<Library> libraries;
  /// With this glibc or a later one, a node needs none of the laptop's.
  std::optional<std::string> glibc;
  /// The version of the laptop's nvcc, for advice.
  std::optional<std::string> nvcc;
  FitCheck check = FitCheck::strict;
};
BOOST_DESCRIBE_STRUCT(ProgramNeeds, (), (facts, name, programs, libraries, glibc, nvcc, check))

/// gpurun's own tracer, or one of NVIDIA's tools.
enum class ProfileTool { tracer, nvprof, nsys, ncu, sanitizer };
BOOST_DESCRIBE_ENUM(ProfileTool, tracer, nvprof, nsys, ncu, sanitizer)

struct ProfileRequest {
  ProfileTool tool = ProfileTool::tracer;
  /// For NVIDIA's tool, after gpurun's own.
  Strings args;
  /// The laptop's, for a node that has none which suits its driver.
  std::optional<Library> cupti;
};
BOOST_DESCRIBE_STRUCT(ProfileRequest, (), (tool, args, cupti))

/// Run the program under a gdbserver, which waits for a tunnel to a debugger.
struct DebugRequest {
  /// As the TunnelRequest will name it.
  std::string meeting;
  /// The CUDA release of the user's cuda-gdb, if there is one.
  std::optional<std::string> cuda;
};
BOOST_DESCRIBE_STRUCT(DebugRequest, (), (meeting, cuda))

struct JobSpec {
  std::string program;
  Strings args;
  bool remote = false;
  std::vector<InputFile> files;
  /// A file that is in one of these needs no blob of its own.
  std::vector<Pack> packs;
  /// To be made even though no file is in them.
  Strings folders;
  /// From a name in the job's folder to a path at the site.
  std::map<std::string, std::string> links;
  /// Patterns for the results that come back by themselves; none for all.
  Strings outputs;
  std::optional<Blob> stdin_file;
  std::optional<ProgramNeeds> needs;
  /// Used on the node if the program is not among `files`, or does not fit there.
  std::optional<SourceBuild> build;
  /// Learn all about the node, however long it takes.
  bool probe = false;
  Environment env;
  Strings modules;
  std::optional<std::string> name;
  std::optional<std::string> site;
  Resources resources;
  Strings scheduler_args;
  Terminal terminal;
  Attachment attachment = Attachment::detached;
  std::optional<HoldRequest> hold;
  /// Not in a hold that exists.
  bool fresh = false;
  /// Through srun or qrsh, if something is free at once.
  bool now = false;
  /// Run in this folder at the site; nothing comes back.
  std::optional<std::string> workdir;
  /// The submitter's folder, to which results return.
  std::optional<std::string> origin;
  std::optional<ProfileRequest> profile;
  std::optional<DebugRequest> debug;
};
BOOST_DESCRIBE_STRUCT(JobSpec, (),
                      (program, args, remote, files, packs, folders, links, outputs, stdin_file,
                       needs, build, probe, env, modules, name, site, resources, scheduler_args,
                       terminal, attachment, hold, fresh, now, workdir, origin, profile, debug))

/// The job's blobs, once each: of its libraries, all or only those with these sonames.
std::vector<Blob> blobs_of(const JobSpec& spec,
                           const std::optional<Strings>& libraries = std::nullopt);

// These throw on what must not reach a shell, a scheduler or a file system.
void validate(const JobSpec& spec);
void validate(const Resources& resources);
void validate_modules(const Strings& modules);
void validate_environment(const Environment& environment);
void validate_sha256(std::string_view hash);

enum class JobState { staging, queued, running, succeeded, failed, cancelled, timed_out, lost };
BOOST_DESCRIBE_ENUM(JobState, staging, queued, running, succeeded, failed, cancelled, timed_out,
                    lost)

constexpr bool has_ended(JobState state) {
  return state > JobState::running;
}

struct Progress {
  uint64_t done = 0;
  uint64_t total = 0;
};
BOOST_DESCRIBE_STRUCT(Progress, (), (done, total))

/// The most that any sample showed of any one of the job's GPUs; unset where a GPU cannot tell.
struct GpuPeaks {
  std::optional<int> use_percent;
  std::optional<ByteSize> memory;
  std::optional<int> power_watts;
  bool operator==(const GpuPeaks&) const = default;
};
BOOST_DESCRIBE_STRUCT(GpuPeaks, (), (use_percent, memory, power_watts))

struct Job {
  std::string id;
  std::string name;
  std::string site;
  JobState state = JobState::staging;
  std::string reason;
  std::optional<int> exit_code;
  Resources resources;
  Strings modules;
  std::optional<std::string> hold;
  std::optional<std::string> scheduler_id;
  std::optional<std::string> node;
  std::optional<std::string> visible_gpus;
  std::optional<std::string> gpu_model;
  std::optional<std::string> toolkit;
  Strings shipped;
  std::optional<std::string> folder;
  std::optional<Progress> upload;
  std::optional<std::string> link_problem;
  Strings notes;
  /// It runs, or ran, under the tracer.
  bool has_profile = false;
  std::optional<GpuPeaks> gpu_peaks;
  uint64_t output_bytes = 0;
  Timestamp created_at;
  std::optional<Timestamp> queued_at;
  std::optional<Timestamp> started_at;
  std::optional<Timestamp> ended_at;
};
BOOST_DESCRIBE_STRUCT(Job, (),
                      (id, name, site, state, reason, exit_code, resources, modules, hold,
                       scheduler_id, node, visible_gpus, gpu_model, toolkit, shipped, folder,
                       upload, link_problem, notes, has_profile, gpu_peaks, output_bytes,
                       created_at, queued_at, started_at, ended_at))

struct JobEvent {
  Timestamp at;
  JobState state = JobState::staging;
  std::string reason;
};
BOOST_DESCRIBE_STRUCT(JobEvent, (), (at, state, reason))

/// What the scheduler is given: a command, and the batch script on its stdin.
struct Submission {
  Strings command;
  std::string script;
};
BOOST_DESCRIBE_STRUCT(Submission, (), (command, script))

struct JobDetail : Job {
  JobSpec spec;
  Submission submission;
  std::vector<JobEvent> events;
};
BOOST_DESCRIBE_STRUCT(JobDetail, (Job), (spec, submission, events))

/// The values are the descriptors, and the first byte of an output message on a WebSocket.
enum class OutputStream : char { out = 1, err = 2 };
BOOST_DESCRIBE_ENUM(OutputStream, out, err)

}  // namespace gpurun

// What the journals hold: orders to a runner, and its records.
// Every order is idempotent, so after a new link the gateway simply gives them all again.
#pragma once

#include "schema/frame.hpp"
#include "schema/job.hpp"
#include "schema/node.hpp"

namespace gpurun {

/// The first frame of an inbox: how to reach the relay that writes it. No port, no direct
/// connection.
struct Dial {
  static constexpr auto k_kind = FrameKind::dial;
  std::string host;
  Strings addresses;
  uint16_t port = 0;
  std::string key;
};
BOOST_DESCRIBE_STRUCT(Dial, (), (host, addresses, port, key))

/// Who keeps jobs off each other's GPUs.
enum class GpuOwner { scheduler, user };
BOOST_DESCRIBE_ENUM(GpuOwner, scheduler, user)

constexpr ByteSize k_default_max_output{10 * k_gib};

struct StartJob {
  static constexpr auto k_kind = FrameKind::start_job;
  /// Unique at the site; also the name of the job's folder.
  std::string job;
  /// The claim on the allocation is this job's too. Any other needs one of its own.
  bool is_founder = true;
  /// With the site's defaults filled in.
  JobSpec spec;
  /// The login shell that gives the job its environment; if none, the runner's own is used.
  std::optional<std::string> shell;
  Strings setup;
  Strings cuda_paths;
  Strings launch_wrapper;
  GpuOwner gpu_owner = GpuOwner::scheduler;
  /// The node is the user's own machine.
  bool local = false;
  /// Sonames of the libraries that are among the allocation's inputs.
  Strings libraries;
  bool ship_glibc = false;
  /// Send NodeLearnt.
  bool learn = false;
  /// False if gpurun chose the time limit, and may cut it to what is left of a hold.
  bool time_is_stated = true;
  /// Some of its blobs were written on the login node a short while ago.
  bool blobs_may_be_late = true;
  /// It is stopped once it has printed more.
  ByteSize max_output = k_default_max_output;
  /// For the file that one of NVIDIA's tools writes, without its suffix.
  std::string report_name;
};
BOOST_DESCRIBE_STRUCT(StartJob, (),
                      (job, is_founder, spec, shell, setup, cuda_paths, launch_wrapper, gpu_owner,
                       local, libraries, ship_glibc, learn, time_is_stated, blobs_may_be_late,
                       max_output, report_name))

/// Makes the runner stay for further jobs. The latest terms hold; an idle time of 0 releases it.
struct HoldTerms {
  static constexpr auto k_kind = FrameKind::hold_terms;
  Duration time{};
  Duration idle{};
  int gpus = 0;
  bool operator==(const HoldTerms&) const = default;
};
BOOST_DESCRIBE_STRUCT(HoldTerms, (), (time, idle, gpus))

struct ResizeTerminal {
  static constexpr auto k_kind = FrameKind::resize_terminal;
  std::string job;
  TerminalSize size;
};
BOOST_DESCRIBE_STRUCT(ResizeTerminal, (), (job, size))

/// What every order for a job, and every record of one, has.
struct AboutJob {
  std::string job;
};
BOOST_DESCRIBE_STRUCT(AboutJob, (), (job))

/// The body is stdin from `offset` on.
struct Input {
  static constexpr auto k_kind = FrameKind::input;
  std::string job;
  uint64_t offset = 0;
  bool last = false;
};
BOOST_DESCRIBE_STRUCT(Input, (), (job, offset, last))

/// Ctrl-C, for the `count`th time.
struct InterruptJob {
  static constexpr auto k_kind = FrameKind::interrupt_job;
  std::string job;
  int count = 0;
};
BOOST_DESCRIBE_STRUCT(InterruptJob, (), (job, count))

struct StopJob {
  static constexpr auto k_kind = FrameKind::stop_job;
  std::string job;
  /// SIGKILL at once, with no SIGTERM before it.
  bool force = false;
};
BOOST_DESCRIBE_STRUCT(StopJob, (), (job, force))

struct RunnerStarted {
  static constexpr auto k_kind = FrameKind::runner_started;
  std::string node;
  std::optional<std::string> scheduler_id;
};
BOOST_DESCRIBE_STRUCT(RunnerStarted, (), (node, scheduler_id))

/// The last record. A job that has no JobEnded before it never started.
struct RunnerEnded {
  static constexpr auto k_kind = FrameKind::runner_ended;
  std::string message;
};
BOOST_DESCRIBE_STRUCT(RunnerEnded, (), (message))

struct NodeLearnt {
  static constexpr auto k_kind = FrameKind::node_learnt;
  std::string job;
  NodeFacts node;
};
BOOST_DESCRIBE_STRUCT(NodeLearnt, (), (job, node))

struct JobStarted {
  static constexpr auto k_kind = FrameKind::job_started;
  std::string job;
  Timestamp at;
  Duration time_limit{};
  std::string folder;
  Strings modules;
  std::optional<std::string> visible_gpus;
  std::optional<std::string> gpu_model;
  /// The module or folder that CUDA comes from.
  std::optional<std::string> toolkit;
  /// The laptop's libraries that are in use; "glibc" stands for all of that.
  Strings shipped;
  Strings notes;
};
BOOST_DESCRIBE_STRUCT(JobStarted, (),
                      (job, at, time_limit, folder, modules, visible_gpus, gpu_model, toolkit,
                       shipped, notes))

/// The body is the next output.
struct Output {
  static constexpr auto k_kind = FrameKind::output;
  std::string job;
  OutputStream stream = OutputStream::out;
};
BOOST_DESCRIBE_STRUCT(Output, (), (job, stream))

struct InputTaken {
  static constexpr auto k_kind = FrameKind::input_taken;
  std::string job;
  uint64_t offset = 0;
};
BOOST_DESCRIBE_STRUCT(InputTaken, (), (job, offset))

enum class EndCause {
  exited,   ///< By itself, with any status or signal.
  stopped,  ///< By a StopJob.
  time_limit,
  scheduler,      ///< The runner was told to leave the node; or, with a message, half killed.
  error,          ///< gpurun could not start it or keep it going; see the message.
  unfit,          ///< It was not started, since it would fail on this node; another may do.
  out_of_time,    ///< It was not started, since too little of the hold is left.
  blobs_missing,  ///< It was not started, since the site lacks some of its files.
};
BOOST_DESCRIBE_ENUM(EndCause, exited, stopped, time_limit, scheduler, error, unfit, out_of_time,
                    blobs_missing)

/// A job's last record, written once every process of it is gone.
struct JobEnded {
  static constexpr auto k_kind = FrameKind::job_ended;
  std::string job;
  Timestamp at;
  EndCause cause = EndCause::exited;
  std::optional<int> status;
  std::optional<int> signal;
  std::string message;
  uint64_t output_bytes = 0;
  /// Set if the program left files there.
  std::optional<std::string> folder;
  std::vector<ResultFile> results;
  bool has_more_results = false;
  /// The age of the allocation.
  Duration held_for{};
  /// If unfit: the libraries that stayed on the laptop, and with which it would fit.
  Strings wanted_libraries;
};
BOOST_DESCRIBE_STRUCT(JobEnded, (),
                      (job, at, cause, status, signal, message, output_bytes, folder, results,
                       has_more_results, held_for, wanted_libraries))

}  // namespace gpurun

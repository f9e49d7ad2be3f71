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

struct StartJob {
  static constexpr auto k_kind = FrameKind::start_job;
  /// Unique at the site; also the name of the job's folder.
  std::string job;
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
};
BOOST_DESCRIBE_STRUCT(StartJob, (),
                      (job, spec, shell, setup, cuda_paths, launch_wrapper, gpu_owner, local,
                       libraries, ship_glibc, learn))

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

/// In place of any job's records: the runner has left without its orders.
struct RunnerFailed {
  static constexpr auto k_kind = FrameKind::runner_failed;
  std::string message;
};
BOOST_DESCRIBE_STRUCT(RunnerFailed, (), (message))

struct NodeLearnt {
  static constexpr auto k_kind = FrameKind::node_learnt;
  NodeFacts node;
};
BOOST_DESCRIBE_STRUCT(NodeLearnt, (), (node))

struct JobStarted {
  static constexpr auto k_kind = FrameKind::job_started;
  std::string job;
  Timestamp at;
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
                      (job, at, modules, visible_gpus, gpu_model, toolkit, shipped, notes))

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
  scheduler,  ///< The runner was told to leave the node; or, with a message, half killed.
  error,      ///< gpurun could not start it or keep it going; see the message.
  unfit,      ///< It was not started, since it would fail on this node; another may do.
};
BOOST_DESCRIBE_ENUM(EndCause, exited, stopped, time_limit, scheduler, error, unfit)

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
  /// If unfit: the libraries that stayed on the laptop, and with which it would fit.
  Strings wanted_libraries;
};
BOOST_DESCRIBE_STRUCT(JobEnded, (),
                      (job, at, cause, status, signal, message, output_bytes, folder,
                       wanted_libraries))

}  // namespace gpurun

// Messages between the gateway and a relay. One with a `Reply` type is answered, under its call
// number, by that reply or by a Failure.
#pragma once

#include "schema/frame.hpp"
#include "schema/job.hpp"
#include "schema/transfer.hpp"

namespace gpurun {

/// Ends whatever the login's start-up files print; a word follows on the same line.
constexpr std::string_view k_link_marker = "gpurun-link-7f3a9c ";

/// An agent's file name is this and what `uname -m` prints.
constexpr std::string_view k_agent_prefix = "gpurun-agent-";

/// Beside the agents: the script that Slurm runs on the node after a job of `srun`.
constexpr std::string_view k_task_epilog = "task-epilog";

struct Done {};
BOOST_DESCRIBE_STRUCT(Done, (), ())

struct Failure {
  static constexpr auto k_kind = FrameKind::failure;
  Problem problem = Problem::system;
  std::string message;
};
BOOST_DESCRIBE_STRUCT(Failure, (), (problem, message))

struct Ping {
  static constexpr auto k_kind = FrameKind::ping;
  using Reply = Done;
};
BOOST_DESCRIBE_STRUCT(Ping, (), ())

struct Welcome {
  std::string host;
  std::string user;
  std::string shell;
  /// Absolute: the private folder with everything that gpurun keeps at the site.
  std::string root;
  /// Absolute: the agents' path, to be completed with `uname -m`.
  std::string agent_prefix;
  /// The login node's, and all that there are agents for.
  std::string architecture;
  Strings architectures;
};
BOOST_DESCRIBE_STRUCT(Welcome, (),
                      (host, user, shell, root, agent_prefix, architecture, architectures))

/// The first request on a link.
struct Hello {
  static constexpr auto k_kind = FrameKind::hello;
  using Reply = Welcome;
  /// May hold `~` and variables of the login environment.
  std::string work_dir;
  std::string release;
  bool direct = true;
  /// Runners are on the relay's own machine: no login shell is needed, and no open port.
  bool local = false;
};
BOOST_DESCRIBE_STRUCT(Hello, (), (work_dir, release, direct, local))

struct CommandResult {
  /// As a shell would report it: 127 if the command is missing, 128+N after signal N.
  int status = 0;
  std::string out;
  std::string err;
};
BOOST_DESCRIBE_STRUCT(CommandResult, (), (status, out, err))

/// Runs a scheduler command in the user's login environment, with no shell.
struct Execute {
  static constexpr auto k_kind = FrameKind::execute;
  using Reply = CommandResult;
  Strings command;
};
BOOST_DESCRIBE_STRUCT(Execute, (), (command))

/// Starts an inbox with the orders in the body, and sends Records from `offset` on.
struct OpenAllocation {
  static constexpr auto k_kind = FrameKind::open_allocation;
  using Reply = Done;
  std::string folder;
  /// Only before it has been submitted: a folder made anew would have lost its claim.
  bool create = false;
  uint64_t offset = 0;
};
BOOST_DESCRIBE_STRUCT(OpenAllocation, (), (folder, create, offset))

/// Runs the submit command, provided that the site has every blob. After a Failure it has not run.
struct SubmitAllocation {
  static constexpr auto k_kind = FrameKind::submit_allocation;
  using Reply = CommandResult;
  std::string folder;
  std::vector<Blob> blobs;
  Submission submission;
  /// The command lasts as long as the allocation, like srun. The reply comes when the runner has
  /// started, with status 0, or when the command has failed.
  bool launch = false;
};
BOOST_DESCRIBE_STRUCT(SubmitAllocation, (), (folder, blobs, submission, launch))

/// The body holds order frames for the runner.
struct PostOrders {
  static constexpr auto k_kind = FrameKind::post_orders;
  using Reply = Done;
  std::string folder;
  /// Reply only once they are on the file server.
  bool confirm = false;
};
BOOST_DESCRIBE_STRUCT(PostOrders, (), (folder, confirm))

/// From the relay: the body holds the next whole frames of the runner's journal.
struct Records {
  static constexpr auto k_kind = FrameKind::records;
  std::string folder;
};
BOOST_DESCRIBE_STRUCT(Records, (), (folder))

/// The gateway has stored the journal up to `offset`, and the ends of these jobs of a hold.
struct TrimJournal {
  static constexpr auto k_kind = FrameKind::trim_journal;
  std::string folder;
  uint64_t offset = 0;
  Strings settled;
};
BOOST_DESCRIBE_STRUCT(TrimJournal, (), (folder, offset, settled))

struct ClaimResult {
  /// True: no runner has started it, and none ever will.
  bool won = false;
  /// The end of what the batch script printed.
  std::string log;
};
BOOST_DESCRIBE_STRUCT(ClaimResult, (), (won, log))

/// Competes with the runner for the allocation, or for one of a hold's further jobs.
struct ClaimAllocation {
  static constexpr auto k_kind = FrameKind::claim_allocation;
  using Reply = ClaimResult;
  std::string folder;
  std::optional<std::string> job;
};
BOOST_DESCRIBE_STRUCT(ClaimAllocation, (), (folder, job))

/// Removes the allocation's folder and log.
struct CloseAllocation {
  static constexpr auto k_kind = FrameKind::close_allocation;
  using Reply = Done;
  std::string folder;
};
BOOST_DESCRIBE_STRUCT(CloseAllocation, (), (folder))

/// Removes what a job left at the site.
struct RemoveFiles {
  static constexpr auto k_kind = FrameKind::remove_files;
  using Reply = Done;
  std::optional<std::string> job_folder;
  Strings blobs;
};
BOOST_DESCRIBE_STRUCT(RemoveFiles, (), (job_folder, blobs))

struct DroppedBlobs {
  Strings hashes;
};
BOOST_DESCRIBE_STRUCT(DroppedBlobs, (), (hashes))

/// Brings the site's blobs under a size limit.
struct TrimCache {
  static constexpr auto k_kind = FrameKind::trim_cache;
  using Reply = DroppedBlobs;
  ByteSize limit;
  Strings needed;
};
BOOST_DESCRIBE_STRUCT(TrimCache, (), (limit, needed))

struct ResultListing {
  std::vector<ResultFile> files;
  bool has_more = false;
};
BOOST_DESCRIBE_STRUCT(ResultListing, (), (files, has_more))

/// For a job that has not listed its own: one that is running, or was lost.
struct ListResults {
  static constexpr auto k_kind = FrameKind::list_results;
  using Reply = ResultListing;
  std::string job_folder;
};
BOOST_DESCRIBE_STRUCT(ListResults, (), (job_folder))

/// The reply's body has the bytes.
struct ReadResult {
  static constexpr auto k_kind = FrameKind::read_result;
  using Reply = Done;
  std::string job_folder;
  ResultFile file;
  uint64_t offset = 0;
  uint64_t count = 0;
  /// If the job listed the file itself: how long to wait until it looks here as it did there.
  std::optional<Duration> patience;
};
BOOST_DESCRIBE_STRUCT(ReadResult, (), (job_folder, file, offset, count, patience))

/// Where things are below a site's root.
struct SiteLayout {
  Path root;

  static SiteLayout around(const Path& allocation) {
    return {allocation.parent_path().parent_path()};
  }

  Path agents() const { return root / "agents"; }
  Path blobs() const { return root / "blobs"; }
  Path allocations() const { return root / "allocations"; }
  Path builds() const { return root / "builds"; }
  Path jobs() const { return root / "jobs"; }
  Path logs() const { return root / "logs"; }
  /// Not in the allocation's own folder, which the node may not see yet when the scheduler opens
  /// it.
  Path log_of(const Path& allocation) const { return logs() / allocation.filename() += ".log"; }
};

}  // namespace gpurun

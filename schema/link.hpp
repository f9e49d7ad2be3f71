// Messages between the gateway and a relay. One with a `Reply` type is answered, under its call
// number, by that reply or by a Failure.
#pragma once

#include "schema/frame.hpp"
#include "schema/job.hpp"

namespace gpurun {

/// Ends whatever the login's start-up files print; a word follows on the same line.
constexpr std::string_view k_link_marker = "gpurun-link-7f3a9c ";

/// An agent's file name is this and what `uname -m` prints.
constexpr std::string_view k_agent_prefix = "gpurun-agent-";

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

struct MissingBlobs {
  std::vector<Blob> blobs;
};
BOOST_DESCRIBE_STRUCT(MissingBlobs, (), (blobs))

/// Starts an inbox with the orders in the body, and sends Records from `offset` on. The reply
/// lists the blobs that this allocation has to send.
struct OpenAllocation {
  static constexpr auto k_kind = FrameKind::open_allocation;
  using Reply = MissingBlobs;
  std::string folder;
  /// Only before the first submission: a folder made anew would have lost its claim.
  bool create = false;
  uint64_t offset = 0;
  std::vector<Blob> blobs;
};
BOOST_DESCRIBE_STRUCT(OpenAllocation, (), (folder, create, offset, blobs))

/// The next piece of a blob, in the body.
struct BlobChunk {
  static constexpr auto k_kind = FrameKind::blob_chunk;
  using Reply = Done;
  Blob blob;
};
BOOST_DESCRIBE_STRUCT(BlobChunk, (), (blob))

/// Runs the submit command once every blob has arrived. After a Failure it has not run.
struct SubmitAllocation {
  static constexpr auto k_kind = FrameKind::submit_allocation;
  using Reply = CommandResult;
  std::string folder;
  std::vector<Blob> blobs;
  Submission submission;
};
BOOST_DESCRIBE_STRUCT(SubmitAllocation, (), (folder, blobs, submission))

/// The body holds order frames for the runner.
struct PostOrders {
  static constexpr auto k_kind = FrameKind::post_orders;
  std::string folder;
};
BOOST_DESCRIBE_STRUCT(PostOrders, (), (folder))

/// From the relay: the body holds the next whole frames of the runner's journal.
struct Records {
  static constexpr auto k_kind = FrameKind::records;
  std::string folder;
};
BOOST_DESCRIBE_STRUCT(Records, (), (folder))

/// The gateway has stored the journal up to `offset`.
struct TrimJournal {
  static constexpr auto k_kind = FrameKind::trim_journal;
  std::string folder;
  uint64_t offset = 0;
};
BOOST_DESCRIBE_STRUCT(TrimJournal, (), (folder, offset))

struct ClaimResult {
  /// True: no runner has started in this allocation, and none ever will.
  bool won = false;
  /// The end of what the batch script printed.
  std::string log;
};
BOOST_DESCRIBE_STRUCT(ClaimResult, (), (won, log))

/// Competes with the runner for the allocation.
struct ClaimAllocation {
  static constexpr auto k_kind = FrameKind::claim_allocation;
  using Reply = ClaimResult;
  std::string folder;
};
BOOST_DESCRIBE_STRUCT(ClaimAllocation, (), (folder))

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

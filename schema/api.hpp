// Bodies and WebSocket messages of the API that are not a job or a site. See openapi.yaml.
#pragma once

#include "schema/hold.hpp"
#include "schema/site.hpp"

namespace gpurun {

struct ErrorReply {
  Problem error = Problem::system;
  std::string message;
  Strings missing_blobs;
};
BOOST_DESCRIBE_STRUCT(ErrorReply, (), (error, message, missing_blobs))

struct GatewayStatus {
  int pid = 0;
  std::string version;
  std::string url;
  std::string socket;
  std::string token_file;
  std::string log_file;
  uint64_t active_jobs = 0;
  /// Set on a group's gateway, where the three paths are empty.
  std::optional<std::string> user;
};
BOOST_DESCRIBE_STRUCT(GatewayStatus, (),
                      (pid, version, url, socket, token_file, log_file, active_jobs, user))

struct JobPage {
  std::vector<Job> jobs;
  std::optional<std::string> next;
};
BOOST_DESCRIBE_STRUCT(JobPage, (), (jobs, next))

struct JobPlan : Submission {
  std::string site;
  Resources resources;
  Strings modules;
  /// Sonames of the libraries that go to the site.
  Strings libraries;
  Strings notes;
  /// The hold that it would run in; nothing is then submitted.
  std::optional<std::string> hold;
};
BOOST_DESCRIBE_STRUCT(JobPlan, (Submission), (site, resources, modules, libraries, notes, hold))

struct CancelRequest {
  bool force = false;
};
BOOST_DESCRIBE_STRUCT(CancelRequest, (), (force))

struct SiteList {
  std::vector<SiteInfo> sites;
};
BOOST_DESCRIBE_STRUCT(SiteList, (), (sites))

/// The kinds of node that a request may land on.
struct NodeList {
  std::string site;
  std::vector<NodeKind> kinds;
};
BOOST_DESCRIBE_STRUCT(NodeList, (), (site, kinds))

struct NewSite {
  std::string name;
  SiteSettings settings;
};
BOOST_DESCRIBE_STRUCT(NewSite, (), (name, settings))

/// A text message to a client that follows a job.
struct JobUpdate {
  Job job;
  uint64_t input_taken = 0;
  /// All output has been sent, and nothing follows.
  bool last = false;
};
BOOST_DESCRIBE_STRUCT(JobUpdate, (), (job, input_taken, last))

/// A binary message from a job's owner is this offset, little-endian, and then stdin's bytes
/// from there on. One with no bytes ends stdin.
using InputOffset = uint64_t;

/// In a batch of blobs, each is its size, little-endian, and then its bytes.
using BatchedSize = uint32_t;
constexpr size_t k_max_blob_batch = 8 * k_mib;

enum class QuestionKind {
  secret,  ///< Do not echo the answer.
  plain,
  notice,     ///< Show it, and answer at once with an empty text.
  keys,       ///< Answer with the ssh-agent's public keys, as SSH strings.
  signature,  ///< The prompt is an SSH login to sign; answer with the agent's signature.
};
BOOST_DESCRIBE_ENUM(QuestionKind, secret, plain, notice, keys, signature)

struct Question {
  std::string site;
  std::string prompt;
  QuestionKind kind = QuestionKind::secret;
};
BOOST_DESCRIBE_STRUCT(Question, (), (site, prompt, kind))

struct Answer {
  /// Unset if this client cannot answer; the next one is asked.
  std::optional<std::string> text;
};
BOOST_DESCRIBE_STRUCT(Answer, (), (text))

constexpr std::string_view k_idempotency_header = "Idempotency-Key";
/// The caller's SSH_AUTH_SOCK: the gateway may be older than the user's ssh-agent.
constexpr std::string_view k_ssh_agent_header = "Gpurun-Ssh-Agent";

}  // namespace gpurun

// The parts of the API that a browser needs and the command line does not. See openapi.yaml.
#pragma once

#include "schema/job.hpp"

namespace gpurun {

constexpr std::string_view k_tickets_path = "/v1/tickets";
constexpr std::string_view k_sessions_path = "/v1/sessions";
constexpr Duration k_ticket_life = 5min;

struct TicketRequest {
  /// The one path at which the ticket is good, without a query.
  std::string path;
};
BOOST_DESCRIBE_STRUCT(TicketRequest, (), (path))

/// A ticket or a session.
struct BrowserPass {
  std::string secret;
};
BOOST_DESCRIBE_STRUCT(BrowserPass, (), (secret))

/// Jobs, holds or sites may have changed.
struct ChangeNotice {
  uint64_t active_jobs = 0;
};
BOOST_DESCRIBE_STRUCT(ChangeNotice, (), (active_jobs))

struct OutputMatch {
  std::optional<uint64_t> offset;
};
BOOST_DESCRIBE_STRUCT(OutputMatch, (), (offset))

/// `gpurun submit`, in a folder that holds these files and no others.
struct Drop {
  std::string program;
  Strings args;
  Strings options;
  std::vector<InputFile> files;
};
BOOST_DESCRIBE_STRUCT(Drop, (), (program, args, options, files))

struct DropReceipt {
  std::string job;
  /// What the command and the compiler said.
  std::string messages;
};
BOOST_DESCRIBE_STRUCT(DropReceipt, (), (job, messages))

}  // namespace gpurun

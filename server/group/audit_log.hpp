// Who did what, one JSON object a line. It holds no token, argument, environment or answer.
#pragma once

#include "common/async.hpp"
#include "schema/codec.hpp"

namespace gpurun {

struct AuditEntry {
  Timestamp at;
  /// Unset for a caller who was not admitted.
  std::optional<std::string> user;
  /// The token's number.
  std::optional<std::string> token;
  std::optional<std::string> from;
  std::string action;
  std::optional<int> status;
  /// Of the job or token that the reply is about.
  std::optional<std::string> id;
};
BOOST_DESCRIBE_STRUCT(AuditEntry, (), (at, user, token, from, action, status, id))

class AuditLog {
 public:
  explicit AuditLog(Path file) : m_file(std::move(file)) {}

  /// Fills in the time. Of strangers it takes 60 a minute, so that they cannot fill the disk.
  void record(AuditEntry entry);

 private:
  Path m_file;
  Deadline m_minute_ends;
  int m_strangers = 0;
};

}  // namespace gpurun

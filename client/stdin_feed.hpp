// Sends the user's stdin to a job, and keeps what has not yet reached the program.
#pragma once

#include "common/http.hpp"
#include "schema/job.hpp"

namespace gpurun {

class StdinFeed : public std::enable_shared_from_this<StdinFeed> {
 public:
  /// Starts reading.
  static std::shared_ptr<StdinFeed> start();

  /// Sends on this connection from now on, starting with all that it has kept.
  void send_on(std::shared_ptr<HttpConnection> connection);
  void taken_up_to(uint64_t offset);
  /// From now on, the terminal's size is sent too, whenever it changes.
  void report_size();

 private:
  Task<> read_all();
  Task<> send_all(std::shared_ptr<HttpConnection> connection);
  uint64_t end() const { return m_start + m_kept.size(); }

  std::shared_ptr<HttpConnection> m_connection;
  std::optional<TerminalSize> m_size;
  uint64_t m_start = 0;
  std::string m_kept;
  bool m_at_end = false;
  std::optional<SignalWatch> m_resizes;
  Event m_changed;
};

/// Where stdin stands, if it is a regular file. gpurun reads such a file without moving on in it,
/// so a loop that reads its own lines from there loses none.
std::optional<uint64_t> stdin_file_offset();

}  // namespace gpurun

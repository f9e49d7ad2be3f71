// One end of the conversation between a relay and a runner; both ends are alike.
// Each appends to its own journal and follows the other's. A direct connection, when there is
// one, is only a faster way to follow: each end names its offset, and is sent the same bytes that
// it would have found in the files.
#pragma once

#include "agent/journal.hpp"
#include "common/channel.hpp"

namespace gpurun {

class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  explicit Exchange(Path own_journal) : m_outgoing(std::move(own_journal)) {}

  void send(std::string_view frames);
  /// Why what was sent is not all in the journal.
  std::optional<std::string> failure() const { return m_outgoing.failure(); }
  bool has_gap() const { return m_outgoing.has_gap(); }
  /// Until what was sent is on the file server, or cannot be put there.
  Task<> synced();
  /// Until what was sent has gone over the direct connection, or there is none.
  Task<> mirrored(Deadline deadline);

  /// Follows this journal from now on, in place of any other.
  void follow(Path journal, uint64_t offset);
  /// The next whole frames; empty once closed. For one caller at a time.
  Task<std::string> receive();
  /// Without a direct connection: looks often at first, and stays lively until frames come, or for
  /// `patience`.
  void expect_frames(Interval patience);
  uint64_t received() const { return m_received; }

  /// Takes a connection to the writer of the followed journal.
  void offer(std::shared_ptr<Stream> connection);
  bool is_direct() const { return m_direct != nullptr; }

  void close();

 private:
  struct Direct {
    std::shared_ptr<Stream> stream;
    FrameSource source;
    bool greeted = false;
    uint64_t mirrored = 0;
  };

  Task<std::string> receive_directly(std::shared_ptr<Direct> direct);
  Task<bool> greet(std::shared_ptr<Direct> direct);
  Task<> mirror(std::shared_ptr<Direct> direct);
  void drop_direct();
  Interval poll_interval() const;
  Task<> keep_synced();

  JournalWriter m_outgoing;
  uint64_t m_syncs = 0;
  bool m_syncing = false;
  Event m_sync_wanted;
  Event m_outgoing_changed;

  Path m_incoming;
  uint64_t m_received = 0;
  Deadline m_last_arrival = Clock::now();
  Deadline m_expected_since;
  Deadline m_lively_until;
  Event m_source_changed;

  std::shared_ptr<Direct> m_direct;
  bool m_open = true;
};

}  // namespace gpurun

// A limit on the disk space that one user's state takes. There is none until one is set.
#pragma once

#include "common/async.hpp"
#include "schema/text.hpp"

namespace gpurun {

/// It adds up what is claimed, and looks at the folder only when that sum passes the limit; so
/// nobody has to report what is removed. For the event loop's thread.
class Quota {
 public:
  explicit Quota(Path folder) : m_folder(std::move(folder)) {}

  const Path& folder() const { return m_folder; }
  const std::optional<ByteSize>& limit() const { return m_limit; }
  void set_limit(ByteSize limit) { m_limit = limit; }
  /// `reclaim` removes what is only cached, before anything is refused.
  void when_full(std::function<void()> reclaim) { m_reclaim = std::move(reclaim); }
  uint64_t used();

  /// Throws Problem::too_large unless this many more bytes would fit.
  void require(uint64_t bytes);
  /// The same, for bytes that are written right now.
  void claim(uint64_t bytes);
  bool try_claim(uint64_t bytes);

 private:
  bool fits(uint64_t bytes) const;
  void look(uint64_t wanted);
  bool has_room(uint64_t bytes);

  Path m_folder;
  std::optional<ByteSize> m_limit;
  std::function<void()> m_reclaim;
  std::optional<uint64_t> m_used;
  Deadline m_next_look;
};

}  // namespace gpurun

// A job's output on the gateway's disk, as two files:
//
//   output     both streams, in the order of their arrival, so one offset is a reader's place
//   switches   the offsets, plus 1 (64 bits, little-endian), at which the stream changes; stdout is
//   first
//
// A short one stays in memory until it is synced. If its job ends first, it goes into the database
// with that end, which saves two files and four syncs.
#pragma once

#include "common/async.hpp"
#include "common/fd.hpp"
#include "server/store/records.hpp"

namespace gpurun {

class OutputLog {
 public:
  /// Whatever the files hold beyond `size` is taken for torn, and is written over.
  OutputLog(Path folder, uint64_t size);
  /// To be read only.
  OutputLog(Path folder, ShortOutput output);

  const Path& folder() const { return m_folder; }
  uint64_t size() const { return m_size; }
  /// All of it, unless it is in files.
  const std::optional<ShortOutput>& in_memory() const { return m_short; }
  void append(OutputStream stream, std::string_view bytes);
  /// Until all that was appended before the call is on disk.
  Task<> sync();

  /// A stretch of one stream.
  struct Run {
    OutputStream stream;
    uint64_t end;
  };
  /// The one that holds `offset`, which is below size().
  Run run_at(uint64_t offset) const;
  std::string read(uint64_t offset, size_t count) const;

 private:
  void open_files(int flags);
  void move_to_files();
  uint64_t switch_at(uint64_t index) const;
  /// How many switches lie at or before `offset`.
  uint64_t switches_up_to(uint64_t offset) const;

  Path m_folder;
  std::optional<ShortOutput> m_short;
  Fd m_output;
  Fd m_switches;
  uint64_t m_size;
  uint64_t m_switch_count = 0;
  uint64_t m_synced;
};

}  // namespace gpurun

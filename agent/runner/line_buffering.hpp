// Makes a program's stdio write each line as it is printed, even into a pipe, so that lines show
// at once and survive a crash.
#pragma once

#include "common/fd.hpp"
#include "schema/job.hpp"

namespace gpurun {

/// For dynamic programs, and all that they start: a preloaded library, as stdbuf has.
class LineBufferPreload {
 public:
  /// Writes the library into `folder`.
  explicit LineBufferPreload(const Path& folder);

  void add_to(Environment& environment) const;

 private:
  std::string m_path;
  Fd m_library;
};

/// For the system's tools, restricts that to what they write to these descriptors. Not for a
/// command that may put pipes of its own in between.
void buffer_only(const std::vector<int>& outputs, Environment& environment);

/// For a static glibc program, which preloads nothing: sets the flag that setvbuf() would set, in
/// the job's own copy of the file. Any other file is left as it is.
void buffer_static_program_by_line(const Path& program);

}  // namespace gpurun

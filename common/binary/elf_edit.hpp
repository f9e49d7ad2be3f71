// Changes what an ELF file tells the dynamic loader.
//
// Nothing in the file moves. The new tables go in a segment at its end, whose header takes the
// place of a note's: the table of segments cannot grow where it is, and Linux before 5.18 tells
// the loader a wrong address for one that has moved.
#pragma once

#include "common/binary/elf_file.hpp"

namespace gpurun {

/// Every edit also cuts the folder off libraries that are needed by path, and changes the build id.
struct ElfEdit {
  std::optional<std::string> interpreter;
  /// Becomes the RPATH, which goes before LD_LIBRARY_PATH, in place of any RPATH or RUNPATH.
  std::optional<std::string> search_path;
  /// Loaded after those that the file names itself.
  Strings also_needed;
};

struct Patch {
  uint64_t offset = 0;
  std::string bytes;
};

/// To be written in order.
std::vector<Patch> plan_edit(const ElfFile& elf, const ElfEdit& edit);
/// In place. A link or a read-only file is first replaced by a copy, so a cache keeps its content.
void edit_elf(const Path& file, const ElfEdit& edit);

}  // namespace gpurun

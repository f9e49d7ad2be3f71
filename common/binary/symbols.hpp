// The symbols that files offer each other at run time.
#pragma once

#include <set>

#include "common/binary/elf_file.hpp"

namespace gpurun {

struct Symbols {
  std::set<std::string_view> defined;
  /// Without the weak ones, which may stay undefined.
  std::set<std::string_view> wanted;
};

/// The names point into the file.
Symbols read_symbols(const ElfFile& elf);

/// Whether one of `users` wants a symbol that `reference` defines and `candidate` does not.
/// Symbol versions do not always tell: all of CUDA 12 has one for each library.
bool lacks_symbols(const Path& candidate, const Path& reference, const std::vector<Path>& users);

}  // namespace gpurun

// What a program needs, read from its file and its libraries. Nothing is run.
#pragma once

#include "common/binary/file_kind.hpp"
#include "schema/job.hpp"
#include "schema/program.hpp"

namespace gpurun {

struct FoundLibrary {
  /// A path, if the library had no soname when the program was linked with it.
  std::string soname;
  LibraryKind kind = LibraryKind::own;
  /// None for a driver library, and for one that this machine lacks.
  std::optional<Path> path;
};

struct Inspection {
  ProgramFacts facts;
  /// The loader, all that it would load, and the rest of glibc.
  std::vector<FoundLibrary> libraries;
};

/// Also takes a shared library. Throws Problem::invalid for any other file, or a damaged one.
Inspection inspect_program(const Path& program, const Environment& laptop);

}  // namespace gpurun

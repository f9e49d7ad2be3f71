// Makes a program from the laptop run on this node.
//
// The choice of loader and libraries is written into the job's copy of the program. Variables
// would reach its children too, and `ld.so ./a.out` would break /proc/self/exe.
#pragma once

#include <functional>

#include "schema/job.hpp"
#include "schema/program.hpp"

namespace gpurun {

/// A library that neither the node nor the job has in a version that will do.
struct UnmetNeed {
  std::string soname;
  LibraryKind kind = LibraryKind::own;
  /// The symbol versions that the node's copy lacks; empty if the node has no copy.
  Strings versions;
};

struct Binding {
  /// Sonames of the laptop's libraries that are used, besides glibc's.
  Strings shipped;
  /// The laptop's loader and glibc are used.
  bool shipped_loader = false;
  /// With any, the program cannot start, and was left as it was.
  std::vector<UnmetNeed> unmet;
};

/// What is taken from the laptop even if the node has one that would do.
enum class AlwaysShipped {
  nothing,
  glibc,
  everything,  ///< For a program that starts in a container, whose libraries cannot be seen.
};

/// Where a blob can be read on this node; nothing if it was not shipped.
using ShippedPath = std::function<std::optional<Path>(const Blob&)>;

/// Edits `program`, unless the node has all that it needs. `environment` is the one it will run in.
/// `libraries` may hold those of the job's other programs too, and `folder` may be shared with
/// them: each gets a folder of its own below it. That and the blobs must outlast the job.
Binding bind_program(const Path& program, const std::vector<Library>& libraries,
                     const ShippedPath& blob_path, const Path& folder,
                     const Environment& environment, AlwaysShipped always = AlwaysShipped::nothing);

}  // namespace gpurun

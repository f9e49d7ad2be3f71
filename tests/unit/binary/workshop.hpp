// Builds small programs and libraries with the system's compiler, and runs them.
#pragma once

#include "common/binary/bind.hpp"
#include "common/binary/inspect.hpp"
#include "common/files.hpp"
#include "tests/unit/support.hpp"

namespace gpurun {

class Workshop : public testing::Test {
 protected:
  /// Runs shell commands in the scratch folder. Returns both streams, and any status but 0.
  std::string shell(const std::string& commands) const;
  /// `flags` are shell text, with paths relative to the scratch folder.
  Path build(const Path& output, const std::string& source, const std::string& flags = "") const;
  /// Its soname is its file's name.
  Path build_library(const Path& output, const std::string& source,
                     const std::string& flags = "") const;
  /// Defines `int NAME(void)`, which returns `value`.
  Path build_constant(const Path& output, const std::string& name, int value,
                      const std::string& flags = "") const;
  /// Prints what `int NAME(void)` returns.
  Path build_printer(const Path& output, const std::string& name, const std::string& flags) const;

  /// Copies the libraries to blobs/, read-only and with no telling names, as the agent has them.
  std::vector<Library> ship(const Inspection& inspection) const;
  static ShippedPath blobs_in(const Path& folder);

  Scratch scratch;
};

const FoundLibrary& library_named(const Inspection& inspection, const std::string& soname);

}  // namespace gpurun

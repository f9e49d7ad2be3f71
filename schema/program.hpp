// What a program needs, as read from its file.
#pragma once

#include "schema/blob.hpp"

namespace gpurun {

/// The device code of one fat binary: a kernel can run only if its own fat binary fits the GPU.
struct FatBinary {
  Strings sass;  ///< `sm_90`, `sm_90a`, `sm_100f`
  Strings ptx;   ///< `compute_90`
  /// The lowest PTX ISA version among `ptx`, such as `8.4`: an older driver can compile none.
  std::optional<std::string> ptx_isa;

  bool operator==(const FatBinary&) const = default;
};
BOOST_DESCRIBE_STRUCT(FatBinary, (), (sass, ptx, ptx_isa))

enum class CudaRuntime { none, linked_in, shared };
BOOST_DESCRIBE_ENUM(CudaRuntime, none, linked_in, shared)

struct ProgramFacts {
  /// As `uname -m` prints it.
  std::string architecture;
  /// None for a static program.
  std::optional<std::string> interpreter;
  /// Sonames, in the order of the file.
  Strings needed;
  /// The symbol versions wanted from each library.
  std::map<std::string, Strings> symbol_versions;

  // From here on, the libraries that travel with the program count too, except the toolkit's.

  /// The oldest glibc that will do, such as `2.34`.
  std::optional<std::string> glibc;
  /// `13.0`; only `13` if nothing but a soname tells.
  std::optional<std::string> cuda_version;
  CudaRuntime cuda_runtime = CudaRuntime::none;
  /// It is linked with libcuda.
  bool driver_api = false;
  bool opencl = false;
  /// Of all fat binaries together, oldest first.
  Strings sass;
  Strings ptx;
  /// Those that differ.
  std::vector<FatBinary> fat_binaries;
};
BOOST_DESCRIBE_STRUCT(ProgramFacts, (),
                      (architecture, interpreter, needed, symbol_versions, glibc, cuda_version,
                       cuda_runtime, driver_api, opencl, sass, ptx, fat_binaries))

enum class LibraryKind {
  own,      ///< The user's: the laptop's copy is always the one that is used.
  system,   ///< From the laptop's system folders, such as libstdc++: used if the node's won't do.
  glibc,    ///< Used all together with the loader, or not at all.
  loader,   ///< glibc's ld.so.
  toolkit,  ///< cuBLAS and the like: from the module if it has them.
  driver,   ///< Always the node's own; never shipped.
};
BOOST_DESCRIBE_ENUM(LibraryKind, own, system, glibc, loader, toolkit, driver)

/// A file that a library opens by itself, from its own folder.
struct Companion {
  std::string name;
  Blob blob;
};
BOOST_DESCRIBE_STRUCT(Companion, (), (name, blob))

/// A shared library that the program needs, directly or not.
struct Library {
  std::string soname;
  LibraryKind kind = LibraryKind::own;
  /// The laptop's copy. None for a driver library, and for one that the laptop lacks.
  std::optional<Blob> blob;
  /// They go wherever that copy does.
  std::vector<Companion> companions;
};
BOOST_DESCRIBE_STRUCT(Library, (), (soname, kind, blob, companions))

}  // namespace gpurun

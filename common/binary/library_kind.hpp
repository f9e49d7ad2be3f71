// Whose a library is: the user's, the system's, glibc's, the toolkit's or the driver's.
#pragma once

#include <array>

#include "schema/program.hpp"

namespace gpurun {

constexpr std::string_view k_libc = "libc.so.6";

/// The parts of glibc that the driver and other plug-ins load. Each works only with the libc that
/// it was built with.
constexpr auto k_glibc_core =
    std::to_array<std::string_view>({k_libc, "libm.so.6", "libpthread.so.0", "libdl.so.2",
                                     "librt.so.1", "libutil.so.1", "libresolv.so.2"});
constexpr auto k_glibc_rest = std::to_array<std::string_view>(
    {"libanl.so.1", "libmvec.so.1", "libnsl.so.1", "libBrokenLocale.so.1", "libnss_files.so.2",
     "libnss_dns.so.2", "libnss_compat.so.2"});

/// `name` is as the program has it, and `path` is where this machine has the library.
LibraryKind library_kind(const std::string& name, const std::optional<Path>& path);

/// NVRTC and cuDNN open these files by themselves, and fail without them.
std::vector<Path> companions_of(const Path& library);

/// True for a toolkit's link-time stubs, and for WSL's bridge to the Windows driver.
bool is_stand_in(const Path& library);

}  // namespace gpurun

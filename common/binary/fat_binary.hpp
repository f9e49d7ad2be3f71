// The device code that nvcc embeds in a program or library.
#pragma once

#include "schema/program.hpp"

namespace gpurun {

/// The ELF sections that matter; any may be empty.
struct DeviceSections {
  /// `.nv_fatbin`: what the driver loads.
  std::string_view linked;
  /// `__nv_relfatbin`: what -rdc code was linked from. The driver links it anew for another GPU.
  std::string_view relocatable;
  /// `__nv_module_id`: names the sources of `relocatable`.
  std::string_view module_ids;
};

/// Those that differ. Fat binaries with no kernel are left out, since no launch depends on them:
/// nvcc adds one to each program, often for another GPU and never with PTX.
std::vector<FatBinary> read_fat_binaries(const DeviceSections& sections);

/// Sorts targets or versions by the numbers in them, and drops repeats.
void sort_oldest_first(Strings& names);

}  // namespace gpurun

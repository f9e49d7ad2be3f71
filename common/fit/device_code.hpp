// Whether a program's machine code and PTX can run on a GPU.
#pragma once

#include "common/fit/version.hpp"
#include "schema/program.hpp"

namespace gpurun {

/// `90` for 9.0, as in `sm_90`.
std::string target_number(Version capability);

/// How the kernels of a fat binary get onto a GPU.
struct Route {
  enum class Kind { machine_code, jit, unknown, none };

  Kind kind = Kind::unknown;
  /// For `jit`: the CUDA release that the driver must know, if the tables tell.
  std::optional<Version> driver_cuda;

  bool is_closed(std::optional<Version> driver) const {
    return kind == Kind::none || (driver && driver_cuda > driver);
  }
};

Route route_to(const FatBinary& code, std::optional<Version> capability);

}  // namespace gpurun

// Gives each of a job's programs the libraries that this node lacks.
#pragma once

#include "agent/allocation_folder.hpp"
#include "schema/journal.hpp"

namespace gpurun {

struct LibrarySetup {
  /// As JobStarted has it.
  Strings shipped;
  /// With any, the program cannot start.
  Strings problems;
  /// The libraries that stayed on the laptop, and would mend that.
  Strings wanted;
};

/// `lacking`: toolkit libraries that the fit check found missing here, or too old.
LibrarySetup set_up_libraries(const StartJob& order, const AllocationFolder& allocation,
                              const Path& job_folder, const Environment& environment,
                              const Strings& lacking);

}  // namespace gpurun

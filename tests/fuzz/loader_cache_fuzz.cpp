#include <cstdlib>

#include "common/binary/loader_cache.hpp"
#include "schema/error.hpp"
#include "tests/fuzz/target.hpp"

void gpurun::fuzz(std::string_view input) {
  try {
    look_up_in_loader_cache(input, "libseed.so");
  } catch (const Error&) {
    // A damaged cache must not stop a job.
    std::abort();
  }
}

#include "tests/fuzz/target.hpp"

#include "schema/error.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  try {
    gpurun::fuzz({data, size});
  } catch (const gpurun::Error&) {
    return 0;
  }
  return 0;
}

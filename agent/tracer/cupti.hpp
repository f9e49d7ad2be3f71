// CUPTI, bound at run time: which release suits the driver is known only on the node.
#pragma once

#include <cupti_activity.h>

namespace gpurun {

struct Cupti {
  /// Null if it has loaded; else why not.
  const char* load(const char* path);
  /// The CUDA 13 runtime calls cuKernelGetName for each launch. That record tells a user nothing,
  /// and is a fifth of what tracing a launch costs.
  void skip_name_lookups() const;
  const char* describe(CUptiResult result) const;

  void* library = nullptr;
  decltype(&cuptiActivityEnable) enable = nullptr;
  decltype(&cuptiActivityFlushAll) flush = nullptr;
  decltype(&cuptiActivityGetNextRecord) next_record = nullptr;
  decltype(&cuptiActivityGetNumDroppedRecords) count_dropped = nullptr;
  decltype(&cuptiActivityRegisterCallbacks) register_callbacks = nullptr;
  decltype(&cuptiGetCallbackName) function_name = nullptr;
  decltype(&cuptiGetResultString) result_text = nullptr;
  int (*attach_to_nvtx)(void*) = nullptr;
};

/// The CUPTI that the program has loaded for itself, as PyTorch does; else null.
const char* cupti_of_program();

}  // namespace gpurun

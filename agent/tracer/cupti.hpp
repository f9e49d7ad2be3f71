// CUPTI, bound at run time: which release suits the driver is known only on the node.
#pragma once

#include <cupti_activity.h>

namespace gpurun {

struct Cupti {
  /// Null if it has loaded; else why not.
  const char* load(const char* path);
  const char* describe(CUptiResult result) const;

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

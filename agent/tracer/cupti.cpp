#include "agent/tracer/cupti.hpp"

#include <cupti_driver_cbid.h>
#include <dlfcn.h>
#include <link.h>

#include <cstring>

namespace gpurun {
namespace {

template <class Function>
bool bind(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  return function != nullptr;
}

int stop_at_cupti(dl_phdr_info* library, size_t /*size*/, void* found) {
  if (std::strstr(library->dlpi_name, "/libcupti.so") == nullptr) {
    return 0;
  }
  *static_cast<const char**>(found) = library->dlpi_name;
  return 1;
}

}  // namespace

const char* Cupti::load(const char* path) {
  library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
  const bool is_whole = library != nullptr && bind(library, "cuptiActivityEnable", enable) &&
                        bind(library, "cuptiActivityFlushAll", flush) &&
                        bind(library, "cuptiActivityGetNextRecord", next_record) &&
                        bind(library, "cuptiActivityGetNumDroppedRecords", count_dropped) &&
                        bind(library, "cuptiActivityRegisterCallbacks", register_callbacks) &&
                        bind(library, "cuptiGetCallbackName", function_name) &&
                        bind(library, "cuptiGetResultString", result_text) &&
                        bind(library, "InitializeInjectionNvtx2", attach_to_nvtx);
  return is_whole ? nullptr : dlerror();
}

void Cupti::skip_name_lookups() const {
#if CUDA_VERSION >= 12030
  CUptiResult (*enable_call)(CUpti_CallbackId, uint8_t) = nullptr;
  if (bind(library, "cuptiActivityEnableDriverApi", enable_call)) {
    enable_call(CUPTI_DRIVER_TRACE_CBID_cuKernelGetName, 0);
  }
#endif
}

const char* Cupti::describe(CUptiResult result) const {
  const char* text = "an unknown error of CUPTI's";
  result_text(result, &text);
  return text;
}

const char* cupti_of_program() {
  const char* path = nullptr;
  dl_iterate_phdr(stop_at_cupti, static_cast<void*>(&path));
  return path;
}

}  // namespace gpurun

// Stands in for CUPTI on a machine with no GPU. Like the real one it keeps records
// in the tracer's buffer, in the newest layout, until that is full or flushed.
#include <cupti_activity.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef CUpti_ActivityKernel9 Kernel;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static uint8_t* buffer;
static size_t size, filled, dropped;
static uint64_t clock_ns = 1000000;

static void deliver(void) {
  if (buffer != NULL) {
    complete(NULL, 0, buffer, size, filled);
  }
  buffer = NULL;
  size = filled = 0;
}

// A duration of 0 is a kernel that has not run yet.
void stand_in_launch(const char* name, uint64_t duration) {
  pthread_mutex_lock(&mutex);
  if (request != NULL && filled + sizeof(Kernel) > size) {
    size_t most_records = 0;
    deliver();
    request(&buffer, &size, &most_records);
  }
  if (buffer != NULL) {
    const uint64_t start = duration == 0 ? 0 : clock_ns;
    const Kernel kernel = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                           .name = name,
                           .start = start,
                           .end = start + duration,
                           .streamId = 7,
                           .gridX = 70000,
                           .gridY = 2,
                           .gridZ = 3,
                           .blockX = 4,
                           .blockY = 5,
                           .blockZ = 6};
    memcpy(buffer + filled, &kernel, sizeof kernel);
    filled += sizeof kernel;
    clock_ns += duration;
  }
  pthread_mutex_unlock(&mutex);
}

void stand_in_drop(size_t count) {
  pthread_mutex_lock(&mutex);
  dropped += count;
  pthread_mutex_unlock(&mutex);
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc on_request,
                                           CUpti_BuffersCallbackCompleteFunc on_complete) {
  request = on_request;
  complete = on_complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  return getenv("CUPTI_REFUSES") ? CUPTI_ERROR_NOT_INITIALIZED : CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag) {
  pthread_mutex_lock(&mutex);
  deliver();
  pthread_mutex_unlock(&mutex);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* records, size_t valid, CUpti_Activity** record) {
  uint8_t* next = *record == NULL ? records : (uint8_t*)*record + sizeof(Kernel);
  *record = (CUpti_Activity*)next;
  return next < records + valid ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t* count) {
  pthread_mutex_lock(&mutex);
  *count = dropped;
  dropped = 0;
  pthread_mutex_unlock(&mutex);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char** name) {
  return CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char** text) {
  *text = "CUPTI_ERROR_NOT_INITIALIZED";
  return CUPTI_SUCCESS;
}

int InitializeInjectionNvtx2(void* table) {
  return 0;
}

// Each release of CUPTI only adds members at the end of a record. So the records are read through
// types that CUPTI 11 had already, whichever release wrote them.
#include "agent/tracer/activities.hpp"

namespace gpurun {
namespace {

/// As nvprof has them, in the order of CUpti_ActivityMemcpyKind.
constexpr std::array k_copy_names = {
    "[CUDA memcpy]",      "[CUDA memcpy HtoD]", "[CUDA memcpy DtoH]", "[CUDA memcpy HtoA]",
    "[CUDA memcpy AtoH]", "[CUDA memcpy AtoA]", "[CUDA memcpy AtoD]", "[CUDA memcpy DtoA]",
    "[CUDA memcpy DtoD]", "[CUDA memcpy HtoH]", "[CUDA memcpy PtoP]",
};

template <class Record>
const Record& as(const CUpti_Activity& activity) {
  return reinterpret_cast<const Record&>(activity);
}

template <class Record>
TraceRecord timed(const Record& source, RecordKind kind, uint32_t name) {
  const bool is_finished = source.start != 0 && source.end >= source.start;
  return {.start = source.start,
          .duration = source.end - source.start,
          .correlation = source.correlationId,
          .name = name,
          .kind = is_finished ? kind : RecordKind::unfinished};
}

template <class Record>
TraceRecord on_gpu(const Record& source, RecordKind kind, uint32_t name) {
  TraceRecord record = timed(source, kind, name);
  record.lane = source.streamId;
  record.device = source.deviceId;
  return record;
}

void add_kernel(const CUpti_ActivityKernel4& kernel, RecordPipe& pipe) {
  TraceRecord record = on_gpu(kernel, RecordKind::kernel, pipe.lasting_name(kernel.name));
  record.grid_x = kernel.gridX;
  record.grid_y = static_cast<uint16_t>(kernel.gridY);
  record.grid_z = static_cast<uint16_t>(kernel.gridZ);
  record.block = {static_cast<uint16_t>(kernel.blockX), static_cast<uint16_t>(kernel.blockY),
                  static_cast<uint16_t>(kernel.blockZ)};
  record.registers = kernel.registersPerThread;
  record.static_shared = kernel.staticSharedMemory;
  record.dynamic_shared = kernel.dynamicSharedMemory;
  pipe.add(record);
}

template <class Record>
void add_copy(const Record& copy, RecordPipe& pipe) {
  const char* name = k_copy_names[copy.copyKind < k_copy_names.size() ? copy.copyKind : 0];
  TraceRecord record = on_gpu(copy, RecordKind::copy, pipe.lasting_name(name));
  record.bytes = copy.bytes;
  record.source = static_cast<MemoryKind>(copy.srcKind);
  record.target = static_cast<MemoryKind>(copy.dstKind);
  pipe.add(record);
}

void add_memset(const CUpti_ActivityMemset& fill, RecordPipe& pipe) {
  TraceRecord record = on_gpu(fill, RecordKind::memset, pipe.lasting_name("[CUDA memset]"));
  record.bytes = fill.bytes;
  record.target = static_cast<MemoryKind>(fill.memoryKind);
  pipe.add(record);
}

void add_call(const CUpti_ActivityAPI& call, const Cupti& cupti, RecordPipe& pipe) {
  const char* name = nullptr;
  cupti.function_name(call.kind == CUPTI_ACTIVITY_KIND_RUNTIME ? CUPTI_CB_DOMAIN_RUNTIME_API
                                                               : CUPTI_CB_DOMAIN_DRIVER_API,
                      call.cbid, &name);
  TraceRecord record = timed(call, RecordKind::api, pipe.lasting_name(name));
  record.lane = call.threadId;
  pipe.add(record);
}

void add_marker(const CUpti_ActivityMarker2& marker, RecordPipe& pipe) {
  TraceRecord record{
      .start = marker.timestamp, .lane = marker.objectId.pt.threadId, .correlation = marker.id};
  if ((marker.flags & CUPTI_ACTIVITY_FLAG_MARKER_START) != 0) {
    record.kind = RecordKind::range_start;
    record.name = pipe.passing_name(marker.name);
    pipe.add(record);
  } else if ((marker.flags & CUPTI_ACTIVITY_FLAG_MARKER_END) != 0) {
    record.kind = RecordKind::range_end;
    pipe.add(record);
  }
}

}  // namespace

void pass_on(const CUpti_Activity& activity, const Cupti& cupti, RecordPipe& pipe) {
  switch (activity.kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      add_kernel(as<CUpti_ActivityKernel4>(activity), pipe);
      break;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      add_copy(as<CUpti_ActivityMemcpy>(activity), pipe);
      break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      add_copy(as<CUpti_ActivityMemcpyPtoP>(activity), pipe);
      break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
      add_memset(as<CUpti_ActivityMemset>(activity), pipe);
      break;
    case CUPTI_ACTIVITY_KIND_RUNTIME:
    case CUPTI_ACTIVITY_KIND_DRIVER:
      add_call(as<CUpti_ActivityAPI>(activity), cupti, pipe);
      break;
    case CUPTI_ACTIVITY_KIND_MARKER:
      add_marker(as<CUpti_ActivityMarker2>(activity), pipe);
      break;
    default:
      break;
  }
}

}  // namespace gpurun

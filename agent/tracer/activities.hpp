// From CUPTI's activity records to the tracer's.
#pragma once

#include "agent/tracer/cupti.hpp"
#include "agent/tracer/record_pipe.hpp"

namespace gpurun {

/// None of these needs access to the GPU's counters, or makes kernels run one at a time.
inline constexpr std::array k_traced_kinds = {
    CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
    CUPTI_ACTIVITY_KIND_MEMCPY,
    CUPTI_ACTIVITY_KIND_MEMCPY2,
    CUPTI_ACTIVITY_KIND_MEMSET,
    CUPTI_ACTIVITY_KIND_RUNTIME,
    CUPTI_ACTIVITY_KIND_DRIVER,
    CUPTI_ACTIVITY_KIND_MARKER,
};

void pass_on(const CUpti_Activity& activity, const Cupti& cupti, RecordPipe& pipe);

}  // namespace gpurun

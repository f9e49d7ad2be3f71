// Takes connections, and hands each request of an admitted caller to its route.
#pragma once

#include "server/api/admission.hpp"

namespace gpurun {

void serve_api(const std::shared_ptr<Admission>& admission, Fd listener, Entrance entrance);

}  // namespace gpurun

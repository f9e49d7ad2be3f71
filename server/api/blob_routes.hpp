// Uploads: whole blobs, batches of small ones, and the pieces that a distant client sends.
#pragma once

#include "server/api/call.hpp"

namespace gpurun {

std::span<const Route> blob_routes();

}  // namespace gpurun

// The database's schema, as its history.
#pragma once

#include <span>

namespace gpurun {

/// Entry N takes a database from version N to N + 1. A released entry never changes.
std::span<const char* const> schema_migrations();

}  // namespace gpurun

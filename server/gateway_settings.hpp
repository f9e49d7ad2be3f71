// gateway.toml. It is read whenever one of these is needed.
#pragma once

#include "common/toml.hpp"
#include "schema/site.hpp"

namespace gpurun {

struct GatewaySettings {
  ByteSize cache_size = k_default_cache_size;
  /// So many of the newest jobs stay, whatever their age.
  int64_t keep_jobs = 1000;

  static GatewaySettings load(const Path& file);
};
BOOST_DESCRIBE_STRUCT(GatewaySettings, (), (cache_size, keep_jobs))

inline GatewaySettings GatewaySettings::load(const Path& file) {
  GatewaySettings settings;
  load_toml(file, settings);
  if (settings.keep_jobs < 0) {
    fail(Problem::invalid, "{}: keep_jobs cannot be negative; give a number of jobs", file);
  }
  return settings;
}

}  // namespace gpurun

// Programs compiled from source, kept by all that went into them.
#pragma once

#include "schema/job.hpp"

namespace gpurun {

/// One build's place in a cache folder.
class CachedBuild {
 public:
  /// `compiler` is whatever tells this compiler, and its set-up, from every other.
  CachedBuild(Path cache, const SourceBuild& build, const Strings& compiler,
              const Strings& targets);
  CachedBuild(const CachedBuild&) = delete;
  CachedBuild& operator=(const CachedBuild&) = delete;
  ~CachedBuild();

  /// The program, if it has been built before.
  std::optional<Path> find() const;
  /// Where the compiler is to write.
  const Path& output() const { return m_output; }
  /// Takes what it wrote into the cache, and drops the builds that were used longest ago.
  Path keep() const;

 private:
  Path m_cache;
  Path m_program;
  Path m_output;
};

}  // namespace gpurun

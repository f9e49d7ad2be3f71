// The gateway's log. It never holds a job's arguments, environment or output, nor any answer.
#pragma once

#include "schema/text.hpp"

namespace gpurun::log {

enum class Level { info, warning };

/// To a file that rotates. Until this is called, to stdout.
void open(const Path& file);
void write(Level level, std::string_view message);

template <class... Args>
void info(Pattern<Args...> pattern, const Args&... args) {
  write(Level::info, formatted<Args...>(pattern, args...));
}

template <class... Args>
void warning(Pattern<Args...> pattern, const Args&... args) {
  write(Level::warning, formatted<Args...>(pattern, args...));
}

}  // namespace gpurun::log

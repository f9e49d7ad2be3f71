// Settings files. An error names the file, the line and the key.
#pragma once

#include "schema/codec.hpp"

namespace gpurun {

/// Does nothing if the file does not exist.
void read_toml(const Path& file, const std::function<void(const Reader&)>& read);
/// Leaves out what is unset or empty.
std::string write_toml(const std::function<void(Writer&)>& write);

/// Lays the file's settings over `settings`.
template <class T>
void load_toml(const Path& file, T& settings) {
  read_toml(file, [&](const Reader& in) { decode(in, settings); });
}

template <class T>
std::string to_toml(const T& settings) {
  return write_toml([&](Writer& out) { encode(out, settings); });
}

}  // namespace gpurun

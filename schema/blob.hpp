// A file's content, known by its hash.
#pragma once

#include "schema/codec.hpp"

namespace gpurun {

struct Blob {
  std::string sha256;
  uint64_t size = 0;
};
BOOST_DESCRIBE_STRUCT(Blob, (), (sha256, size))

}  // namespace gpurun

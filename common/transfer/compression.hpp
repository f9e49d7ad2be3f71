// zstd, for one message's body at a time.
#pragma once

#include <memory>
#include <optional>

#include "schema/units.hpp"

struct ZSTD_CCtx_s;

namespace gpurun {

/// Other jobs' frames wait behind a body, so none is much larger than this.
constexpr size_t k_max_body = 512 * k_kib;

struct Compressed {
  std::string body;
  /// How much of the input it holds.
  size_t taken = 0;
};

class Compressor {
 public:
  Compressor();

  /// As much of the front of `bytes` as fits in a body, which is at least k_max_body of it.
  Compressed compress(std::string_view bytes);

 private:
  std::unique_ptr<ZSTD_CCtx_s, size_t (*)(ZSTD_CCtx_s*)> m_context;
};

/// Nothing unless `body` is sound and holds exactly `size` bytes.
std::optional<std::string> decompress(std::string_view body, size_t size);

}  // namespace gpurun

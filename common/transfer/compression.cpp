#include "common/transfer/compression.hpp"

#include <zstd.h>

#include "schema/error.hpp"

namespace gpurun {
namespace {

size_t checked(size_t result) {
  if (ZSTD_isError(result) != 0) {
    fail(Problem::system, "cannot compress a file: {}", ZSTD_getErrorName(result));
  }
  return result;
}

}  // namespace

Compressor::Compressor() : m_context(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  if (!m_context) {
    throw std::bad_alloc();
  }
}

Compressed Compressor::compress(std::string_view bytes) {
  checked(ZSTD_CCtx_reset(m_context.get(), ZSTD_reset_session_only));
  Compressed result;
  // Block by block, to see the body grow.
  for (bool last = false; !last;) {
    const std::string_view block = bytes.substr(result.taken, ZSTD_BLOCKSIZE_MAX);
    result.taken += block.size();
    const size_t used = result.body.size();
    last = result.taken == bytes.size() ||
           (result.taken >= k_max_body && used + 2 * size_t{ZSTD_BLOCKSIZE_MAX} > k_max_body);
    result.body.resize(used + ZSTD_CStreamOutSize() + ZSTD_compressBound(0));
    ZSTD_inBuffer in{block.data(), block.size(), 0};
    ZSTD_outBuffer out{result.body.data(), result.body.size(), used};
    checked(ZSTD_compressStream2(m_context.get(), &out, &in, last ? ZSTD_e_end : ZSTD_e_flush));
    result.body.resize(out.pos);
  }
  return result;
}

std::optional<std::string> decompress(std::string_view body, size_t size) {
  std::string bytes(size, '\0');
  if (ZSTD_decompress(bytes.data(), size, body.data(), body.size()) != size) {
    return std::nullopt;
  }
  return bytes;
}

}  // namespace gpurun

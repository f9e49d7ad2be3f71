#include "common/transfer/compression.hpp"

#include <zstd.h>

#include <bit>

#include "schema/error.hpp"

namespace gpurun {
namespace {

/// zstd's own default. It passes over incompressible data at the speed of a copy.
constexpr int k_level = 3;
constexpr int k_min_table_log = 12;

size_t checked(size_t result) {
  if (ZSTD_isError(result) != 0) {
    fail(Problem::system, "cannot compress a file: {}", ZSTD_getErrorName(result));
  }
  return result;
}

void prepare(ZSTD_CCtx* context, std::string_view bytes, std::string_view base) {
  const auto set = [&](ZSTD_cParameter parameter, int value) {
    checked(ZSTD_CCtx_setParameter(context, parameter, value));
  };
  checked(ZSTD_CCtx_reset(context, ZSTD_reset_session_and_parameters));
  set(ZSTD_c_compressionLevel, k_level);
  // Shows up a damaged base at once, and not only by the hash of the whole file.
  set(ZSTD_c_checksumFlag, 1);
  if (base.empty()) {
    return;
  }
  const int reach = static_cast<int>(std::bit_width(base.size() + bytes.size()));
  set(ZSTD_c_windowLog, std::max(reach, k_min_table_log));
  set(ZSTD_c_hashLog, std::max(reach - 4, k_min_table_log));
  /*TUNE*/
  checked(ZSTD_CCtx_refPrefix(context, base.data(), base.size()));
}

}  // namespace

Compressor::Compressor() : m_context(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  if (!m_context) {
    throw std::bad_alloc();
  }
}

Compressed Compressor::compress(std::string_view bytes, std::string_view base) {
  prepare(m_context.get(), bytes, base);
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

std::optional<std::string> decompress(std::string_view body, size_t size, std::string_view base) {
  const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(),
                                                                   ZSTD_freeDCtx);
  if (!context) {
    throw std::bad_alloc();
  }
  checked(ZSTD_DCtx_refPrefix(context.get(), base.data(), base.size()));
  std::string bytes(size, '\0');
  if (ZSTD_decompressDCtx(context.get(), bytes.data(), size, body.data(), body.size()) != size) {
    return std::nullopt;
  }
  return bytes;
}

}  // namespace gpurun

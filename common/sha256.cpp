#include "common/sha256.hpp"

#include <openssl/sha.h>

#include "common/fd.hpp"

namespace gpurun {

struct Sha256::Context : SHA256_CTX {};

Sha256::Sha256(Sha256&& other) noexcept = default;
Sha256& Sha256::operator=(Sha256&& other) noexcept = default;
Sha256::~Sha256() = default;

// EVP would run the same code, but first takes 2 ms to load its providers.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

Sha256::Sha256() : m_context(std::make_unique<Context>()) {
  SHA256_Init(m_context.get());
}

void Sha256::add(std::string_view bytes) {
  SHA256_Update(m_context.get(), bytes.data(), bytes.size());
}

std::string Sha256::finish() {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256_Final(reinterpret_cast<unsigned char*>(digest.data()), m_context.get());
  return to_hex(digest);
}

#pragma GCC diagnostic pop

Blob hash_bytes(std::string_view bytes) {
  Sha256 hash;
  hash.add(bytes);
  return {hash.finish(), bytes.size()};
}

Blob hash_file(int descriptor, uint64_t offset) {
  constexpr size_t k_cached_size = 64 * k_kib;  // Stays in the CPU's cache, and in malloc's heap.
  Sha256 hash;
  uint64_t size = 0;
  while (true) {
    const std::string chunk = read_at(descriptor, offset + size, k_cached_size);
    if (chunk.empty()) {
      return {hash.finish(), size};
    }
    hash.add(chunk);
    size += chunk.size();
  }
}

}  // namespace gpurun

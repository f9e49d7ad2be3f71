#include "common/sha256.hpp"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include "common/fd.hpp"
#include "schema/frame.hpp"

namespace gpurun {

Sha256::Sha256() : m_context(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  if (!m_context || EVP_DigestInit_ex(m_context.get(), EVP_sha256(), nullptr) != 1) {
    fail(Problem::system, "OpenSSL offers no SHA-256; check its configuration (OPENSSL_CONF)");
  }
}

void Sha256::add(std::string_view bytes) {
  EVP_DigestUpdate(m_context.get(), bytes.data(), bytes.size());
}

std::string Sha256::finish() {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  EVP_DigestFinal_ex(m_context.get(), reinterpret_cast<unsigned char*>(digest.data()), nullptr);
  return to_hex(digest);
}

Blob hash_bytes(std::string_view bytes) {
  Sha256 hash;
  hash.add(bytes);
  return {hash.finish(), bytes.size()};
}

Blob hash_file(int descriptor, uint64_t offset) {
  Sha256 hash;
  uint64_t size = 0;
  while (true) {
    const std::string chunk = read_at(descriptor, offset + size, k_chunk_size);
    if (chunk.empty()) {
      return {hash.finish(), size};
    }
    hash.add(chunk);
    size += chunk.size();
  }
}

}  // namespace gpurun

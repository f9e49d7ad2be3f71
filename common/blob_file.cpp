#include "common/blob_file.hpp"

namespace gpurun {

BlobFile::BlobFile(Path path, std::string sha256, mode_t mode)
    : m_file(std::move(path), mode), m_expected(std::move(sha256)) {}

void BlobFile::write(std::string_view bytes) {
  m_file.write(bytes);
  m_hash.add(bytes);
  m_size += bytes.size();
}

void BlobFile::commit(Durability durability) {
  if (m_hash.finish() != m_expected) {
    fail(Problem::invalid,
         "a file does not have the hash it was announced with ({}); if it was being rebuilt, "
         "submit again",
         m_expected);
  }
  m_file.commit(durability);
}

}  // namespace gpurun

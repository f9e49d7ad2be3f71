// A file that arrives in pieces, and gets its name only if its content has the right hash.
#pragma once

#include "common/files.hpp"
#include "common/sha256.hpp"

namespace gpurun {

class BlobFile {
 public:
  BlobFile(Path path, std::string sha256, mode_t mode = k_private_file);

  void write(std::string_view bytes);
  uint64_t size() const { return m_size; }
  /// Throws Problem::invalid if the content is not what the hash promised.
  void commit(Durability durability);

 private:
  NewFile m_file;
  std::string m_expected;
  Sha256 m_hash;
  uint64_t m_size = 0;
};

}  // namespace gpurun

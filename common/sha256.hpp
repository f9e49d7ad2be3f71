// Content addresses.
#pragma once

#include <memory>

#include "schema/job.hpp"

namespace gpurun {

class Sha256 {
 public:
  Sha256();
  Sha256(Sha256&& other) noexcept;
  Sha256& operator=(Sha256&& other) noexcept;
  ~Sha256();

  void add(std::string_view bytes);
  /// In hex; call once.
  std::string finish();

 private:
  struct Context;
  std::unique_ptr<Context> m_context;
};

Blob hash_bytes(std::string_view bytes);
/// From `offset` to the end of the file.
Blob hash_file(int descriptor, uint64_t offset = 0);

}  // namespace gpurun

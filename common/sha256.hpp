// Content addresses.
#pragma once

#include <memory>

#include "schema/job.hpp"

struct SHA256state_st;

namespace gpurun {

class Sha256 {
 public:
  Sha256();

  void add(std::string_view bytes);
  /// In hex; call once.
  std::string finish();

 private:
  std::unique_ptr<SHA256state_st, void (*)(SHA256state_st*)> m_context;
};

Blob hash_bytes(std::string_view bytes);
/// From `offset` to the end of the file.
Blob hash_file(int descriptor, uint64_t offset = 0);

}  // namespace gpurun

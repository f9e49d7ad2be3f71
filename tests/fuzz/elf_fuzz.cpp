#include "common/binary/cuda_runtime.hpp"
#include "common/binary/file_kind.hpp"
#include "common/binary/linkage.hpp"
#include "common/binary/symbols.hpp"
#include "tests/fuzz/target.hpp"

void gpurun::fuzz(std::string_view input) {
  classify_bytes(input);
  const ElfFile elf(input);
  holds_cuda_runtime(elf);
  cuda_runtime_version(elf);
  read_symbols(elf);
  read_linkage(elf);
}

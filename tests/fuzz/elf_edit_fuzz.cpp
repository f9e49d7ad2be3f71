#include <cstdlib>

#include "common/binary/elf_edit.hpp"
#include "common/binary/linkage.hpp"
#include "tests/fuzz/target.hpp"

namespace gpurun {
namespace {

std::string edited(const ElfFile& elf, const ElfEdit& edit) {
  std::string bytes(elf.bytes());
  for (const Patch& patch : plan_edit(elf, edit)) {
    // A patch lies in the file or right behind it.
    if (patch.offset >= bytes.size() + alignof(Elf64_Dyn)) {
      std::abort();
    }
    bytes.resize(std::max(bytes.size(), patch.offset + patch.bytes.size()));
    bytes.replace(patch.offset, patch.bytes.size(), patch.bytes);
  }
  return bytes;
}

}  // namespace

void fuzz(std::string_view input) {
  const ElfFile elf(input);
  edited(elf, {});
  const std::string bytes = edited(elf, {"/job/loader", "/job", {"libextra.so"}});
  const Linkage linkage = read_linkage(ElfFile(bytes));
  if (linkage.interpreter != "/job/loader" || linkage.rpath != Strings{"/job"} ||
      linkage.needed.empty() || linkage.needed.back() != "libextra.so") {
    std::abort();
  }
}

}  // namespace gpurun

#include "common/binary/symbols.hpp"

#include <algorithm>

namespace gpurun {
namespace {

/// Longer names are compared by their start.
constexpr size_t k_max_symbol_name = 1024;

}  // namespace

Symbols read_symbols(const ElfFile& elf) {
  const std::string_view table = elf.section(".dynsym");
  const std::string_view names = elf.section(".dynstr");
  Symbols symbols;
  for (size_t index = 1; index < table.size() / sizeof(Elf64_Sym); ++index) {
    const auto symbol = value_at<Elf64_Sym>(table, index * sizeof(Elf64_Sym));
    std::string_view name =
        names.substr(std::min<size_t>(symbol.st_name, names.size()), k_max_symbol_name);
    name = name.substr(0, name.find('\0'));
    if (symbol.st_shndx != SHN_UNDEF) {
      symbols.defined.insert(name);
    } else if (ELF64_ST_BIND(symbol.st_info) != STB_WEAK) {
      symbols.wanted.insert(name);
    }
  }
  return symbols;
}

bool lacks_symbols(const Path& candidate, const Path& reference, const std::vector<Path>& users) {
  const MappedFile candidate_file(candidate);
  const MappedFile reference_file(reference);
  const auto present = read_symbols(ElfFile(candidate_file.bytes())).defined;
  auto absent = read_symbols(ElfFile(reference_file.bytes())).defined;
  std::erase_if(absent, [&](std::string_view name) { return present.contains(name); });
  return !absent.empty() && std::ranges::any_of(users, [&](const Path& user) {
    const MappedFile file(user);
    return std::ranges::any_of(read_symbols(ElfFile(file.bytes())).wanted,
                               [&](std::string_view name) { return absent.contains(name); });
  });
}

}  // namespace gpurun

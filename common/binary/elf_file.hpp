// The headers of a 64-bit little-endian ELF file.
#pragma once

#include <elf.h>

#include "common/binary/bytes.hpp"

namespace gpurun {

/// As `uname -m` prints it. Nothing unless the bytes start a 64-bit little-endian ELF file.
std::optional<std::string> elf_architecture(std::string_view bytes);

class ElfFile {
 public:
  /// `bytes` must outlive the object. Throws Problem::invalid unless all that the headers describe
  /// lies within them.
  explicit ElfFile(std::string_view bytes);

  std::string_view bytes() const { return m_bytes; }
  const Elf64_Ehdr& header() const { return m_header; }
  const std::vector<Elf64_Phdr>& segments() const { return m_segments; }
  const std::vector<Elf64_Shdr>& sections() const { return m_sections; }

  const Elf64_Phdr* find_segment(uint32_t type) const;
  std::optional<size_t> find_section(std::string_view name) const;
  /// Empty if there is none.
  std::string_view section(std::string_view name) const;
  /// Where in the file the byte is that gets loaded at `address`.
  uint64_t offset_of(uint64_t address) const;

 private:
  std::string_view content_of(const Elf64_Shdr& section) const;

  std::string_view m_bytes;
  Elf64_Ehdr m_header{};
  std::vector<Elf64_Phdr> m_segments;
  std::vector<Elf64_Shdr> m_sections;
  std::string_view m_section_names;
};

}  // namespace gpurun

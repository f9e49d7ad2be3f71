#include "common/binary/elf_file.hpp"

#include <gelf.h>

#include <algorithm>
#include <memory>

namespace gpurun {
namespace {

/// Linux loads no program whose table of segments is larger than 64 KiB.
constexpr size_t k_max_segments = 65536 / sizeof(Elf64_Phdr);
/// Linked files have about 40; only object files come near.
constexpr size_t k_max_sections = SHN_LORESERVE;

void require(bool libelf_succeeded) {
  if (!libelf_succeeded) {
    fail_damaged(elf_errmsg(-1));
  }
}

/// libelf takes a table that is cut off for an empty one, and allocates for any that fits.
void check_tables(std::string_view bytes, const Elf64_Ehdr& header) {
  if (header.e_phnum > k_max_segments ||
      (header.e_phnum != 0 && header.e_phentsize != sizeof(Elf64_Phdr))) {
    fail_damaged("its table of segments makes no sense");
  }
  slice(bytes, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr));
  if (header.e_shoff == 0 && header.e_shnum == 0) {
    return;
  }
  const uint64_t count =
      header.e_shnum != 0 ? header.e_shnum : value_at<Elf64_Shdr>(bytes, header.e_shoff).sh_size;
  if (count > k_max_sections || header.e_shentsize != sizeof(Elf64_Shdr)) {
    fail_damaged("its table of sections makes no sense");
  }
  slice(bytes, header.e_shoff, count * sizeof(Elf64_Shdr));
}

}  // namespace

std::optional<std::string> elf_architecture(std::string_view bytes) {
  if (bytes.size() < sizeof(Elf64_Ehdr) || !bytes.starts_with(ELFMAG) ||
      bytes[EI_CLASS] != ELFCLASS64 || bytes[EI_DATA] != ELFDATA2LSB) {
    return std::nullopt;
  }
  switch (const uint16_t machine = value_at<Elf64_Ehdr>(bytes, 0).e_machine) {
    case EM_X86_64:
      return "x86_64";
    case EM_AARCH64:
      return "aarch64";
    case EM_PPC64:
      return "ppc64le";
    case EM_RISCV:
      return "riscv64";
    default:
      return formatted("ELF machine {}", machine);
  }
}

ElfFile::ElfFile(std::string_view bytes) : m_bytes(bytes) {
  if (!bytes.starts_with(ELFMAG)) {
    fail(Problem::invalid, "is not a Linux program (an ELF file)");
  }
  m_header = value_at<Elf64_Ehdr>(bytes, 0);
  if (!elf_architecture(bytes)) {
    fail(Problem::invalid, "is for a 32-bit or big-endian CPU; build it for x86_64 or aarch64");
  }
  check_tables(bytes, m_header);

  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(
      elf_memory(const_cast<char*>(bytes.data()), bytes.size()), elf_end);
  require(elf != nullptr);
  if (elf_kind(elf.get()) != ELF_K_ELF) {
    fail_damaged("its ELF version is unknown");
  }
  for (int index = 0; index < m_header.e_phnum; ++index) {
    Elf64_Phdr& segment = m_segments.emplace_back();
    require(gelf_getphdr(elf.get(), index, &segment) != nullptr);
    if (segment.p_filesz != 0) {
      slice(bytes, segment.p_offset, segment.p_filesz);
    }
  }
  size_t count = 0;
  size_t names = 0;
  require(elf_getshdrnum(elf.get(), &count) == 0 && elf_getshdrstrndx(elf.get(), &names) == 0);
  for (size_t index = 0; index < count; ++index) {
    Elf64_Shdr& section = m_sections.emplace_back();
    require(gelf_getshdr(elf_getscn(elf.get(), index), &section) != nullptr);
    content_of(section);
  }
  if (names < count) {
    m_section_names = content_of(m_sections[names]);
  }
}

const Elf64_Phdr* ElfFile::find_segment(uint32_t type) const {
  const auto found = std::ranges::find(m_segments, type, &Elf64_Phdr::p_type);
  return found != m_segments.end() ? &*found : nullptr;
}

std::optional<size_t> ElfFile::find_section(std::string_view name) const {
  const std::string terminated = std::string(name) + '\0';
  for (size_t index = 0; index < m_sections.size(); ++index) {
    const size_t start = m_sections[index].sh_name;
    if (start < m_section_names.size() && m_section_names.substr(start).starts_with(terminated)) {
      return index;
    }
  }
  return std::nullopt;
}

std::string_view ElfFile::section(std::string_view name) const {
  const auto index = find_section(name);
  return index ? content_of(m_sections[*index]) : std::string_view();
}

uint64_t ElfFile::offset_of(uint64_t address) const {
  for (const Elf64_Phdr& segment : m_segments) {
    if (segment.p_type == PT_LOAD && address >= segment.p_vaddr &&
        address - segment.p_vaddr < segment.p_filesz) {
      return segment.p_offset + (address - segment.p_vaddr);
    }
  }
  fail_damaged("it refers to an address that it does not load");
}

std::string_view ElfFile::content_of(const Elf64_Shdr& section) const {
  if (section.sh_type == SHT_NOBITS || section.sh_type == SHT_NULL) {
    return {};
  }
  return slice(m_bytes, section.sh_offset, section.sh_size);
}

}  // namespace gpurun

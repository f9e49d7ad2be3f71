#include "common/binary/file_kind.hpp"

#include "common/binary/linkage.hpp"

namespace gpurun {
namespace {

using namespace std::string_view_literals;

FileKind classify_elf(std::string_view bytes) {
  if (!elf_architecture(bytes)) {
    return FileKind::elf_program;
  }
  const auto header = value_at<Elf64_Ehdr>(bytes, 0);
  if (header.e_machine == EM_CUDA || header.e_type == ET_REL || header.e_type == ET_CORE) {
    return FileKind::elf_object;
  }
  try {
    // A position-independent program has a library's type. Old linkers do not flag it, and some
    // libraries, such as libc, have an interpreter too.
    const ElfFile elf(bytes);
    const DynamicTable table(elf);
    const bool is_program = header.e_type == ET_EXEC ||
                            (table.value(DT_FLAGS_1).value_or(0) & DF_1_PIE) != 0 ||
                            (elf.find_segment(PT_INTERP) != nullptr && !table.value(DT_SONAME));
    return is_program ? FileKind::elf_program : FileKind::elf_library;
  } catch (const Error&) {
    return FileKind::elf_program;
  }
}

bool is_windows_program(std::string_view bytes) {
  constexpr size_t k_header_pointer = 0x3c;
  if (!bytes.starts_with("MZ") || bytes.size() < k_header_pointer + sizeof(uint32_t)) {
    return false;
  }
  const auto header = value_at<uint32_t>(bytes, k_header_pointer);
  return header < bytes.size() && bytes.substr(header).starts_with("PE\0\0"sv);
}

bool is_mac_program(std::string_view bytes) {
  // A universal binary counts its parts where a Java class, with the same magic, has a version.
  constexpr std::string_view k_universal = "\xca\xfe\xba\xbe\0\0\0"sv;
  constexpr uint8_t k_first_java_version = 45;
  return bytes.starts_with("\xcf\xfa\xed\xfe") || bytes.starts_with("\xce\xfa\xed\xfe") ||
         (bytes.starts_with(k_universal) && bytes.size() > k_universal.size() &&
          value_at<uint8_t>(bytes, k_universal.size()) < k_first_java_version);
}

/// Data may start with "#!" too, as PLUMED's does, but names no interpreter.
bool is_script(std::string_view text) {
  constexpr size_t k_kernel_reads = 256;
  if (!text.starts_with("#!")) {
    return false;
  }
  const Strings line = words(split(text.substr(2, k_kernel_reads), '\n').front());
  return !line.empty() && contains(line.front(), "/");
}

}  // namespace

FileKind classify_bytes(std::string_view bytes) {
  if (bytes.starts_with(ELFMAG)) {
    return classify_elf(bytes);
  }
  if (is_script(without_bom(bytes))) {
    return FileKind::script;
  }
  if (is_windows_program(bytes)) {
    return FileKind::windows_program;
  }
  return is_mac_program(bytes) ? FileKind::mac_program : FileKind::other;
}

FileKind classify(const Path& file) {
  std::error_code error;
  const auto status = std::filesystem::status(file, error);
  if (!error && !std::filesystem::is_regular_file(status)) {
    return FileKind::other;
  }
  return read_mapped(file, classify_bytes);
}

}  // namespace gpurun

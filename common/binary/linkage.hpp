// What an ELF file tells the dynamic loader. Read through segments, as the loader reads it.
#pragma once

#include <map>

#include "common/binary/elf_file.hpp"

namespace gpurun {

/// One record of the table of wanted symbol versions.
struct VersionNeed {
  /// Of `record` in the file.
  uint64_t offset = 0;
  Elf64_Verneed record{};
};

class DynamicTable {
 public:
  /// Empty for a static program.
  explicit DynamicTable(const ElfFile& elf);

  /// Without the closing DT_NULL.
  const std::vector<Elf64_Dyn>& entries() const { return m_entries; }
  std::optional<uint64_t> value(int64_t tag) const;
  std::string_view strings() const { return m_strings; }
  /// Of a library or a version.
  std::string name_at(uint64_t offset) const;
  const std::vector<VersionNeed>& version_needs() const { return m_version_needs; }

 private:
  std::vector<Elf64_Dyn> m_entries;
  std::string_view m_strings;
  std::vector<VersionNeed> m_version_needs;
};

struct Linkage {
  std::string architecture;
  std::optional<std::string> interpreter;
  std::string soname;
  Strings needed;
  /// Folders, with $ORIGIN and the like still in them. A RUNPATH switches the RPATH off.
  Strings rpath;
  std::optional<Strings> runpath;
  /// By library; without the weak ones, which the loader does not insist on.
  std::map<std::string, Strings> wanted_versions;
  Strings defined_versions;
};

Linkage read_linkage(const ElfFile& elf);
Linkage read_linkage(const Path& file);

}  // namespace gpurun

#include "common/binary/linkage.hpp"

#include <algorithm>

namespace gpurun {
namespace {

// Far above what linkers write. They keep a corrupt file from costing much time or memory.
constexpr size_t k_max_entries = 2048;
constexpr size_t k_max_versions = 4096;
constexpr size_t k_max_name = 4096;
constexpr size_t k_max_search_path = 131072;
constexpr size_t k_max_folders = 1024;

void check_count(size_t count, size_t limit, std::string_view things) {
  if (count > limit) {
    fail_damaged(formatted("it lists more than {} {}", limit, things));
  }
}

/// Visits a list in which each record gives the distance to the next.
template <class Record, class Visit>
void walk_versions(std::string_view bytes, uint64_t offset, uint32_t Record::* next,
                   const Visit& visit) {
  for (size_t count = 1;; ++count) {
    check_count(count, k_max_versions, "symbol versions");
    const auto record = value_at<Record>(bytes, offset);
    visit(offset, record);
    if (record.*next == 0) {
      return;
    }
    offset += record.*next;
  }
}

std::optional<Strings> read_folders(const DynamicTable& table, int64_t tag) {
  const auto offset = table.value(tag);
  if (!offset) {
    return std::nullopt;
  }
  const std::string_view list = string_at(table.strings(), *offset, k_max_search_path);
  Strings folders = list.empty() ? Strings() : split(list, ':');
  check_count(folders.size(), k_max_folders, "library folders");
  return folders;
}

std::map<std::string, Strings> read_wanted_versions(const ElfFile& elf, const DynamicTable& table) {
  std::map<std::string, Strings> wanted;
  size_t count = 0;
  for (const VersionNeed& need : table.version_needs()) {
    const std::string library = table.name_at(need.record.vn_file);
    walk_versions(elf.bytes(), need.offset + need.record.vn_aux, &Elf64_Vernaux::vna_next,
                  [&](uint64_t, const Elf64_Vernaux& version) {
                    check_count(++count, k_max_versions, "symbol versions");
                    if ((version.vna_flags & VER_FLG_WEAK) == 0) {
                      wanted[library].push_back(table.name_at(version.vna_name));
                    }
                  });
  }
  return wanted;
}

Strings read_defined_versions(const ElfFile& elf, const DynamicTable& table) {
  Strings defined;
  if (const auto address = table.value(DT_VERDEF)) {
    walk_versions(elf.bytes(), elf.offset_of(*address), &Elf64_Verdef::vd_next,
                  [&](uint64_t offset, const Elf64_Verdef& version) {
                    const auto name = value_at<Elf64_Verdaux>(elf.bytes(), offset + version.vd_aux);
                    defined.push_back(table.name_at(name.vda_name));
                  });
  }
  return defined;
}

}  // namespace

DynamicTable::DynamicTable(const ElfFile& elf) {
  const Elf64_Phdr* segment = elf.find_segment(PT_DYNAMIC);
  if (segment == nullptr) {
    return;
  }
  const std::string_view table = slice(elf.bytes(), segment->p_offset, segment->p_filesz);
  for (uint64_t offset = 0;; offset += sizeof(Elf64_Dyn)) {
    const auto entry = value_at<Elf64_Dyn>(table, offset);
    if (entry.d_tag == DT_NULL) {
      break;
    }
    m_entries.push_back(entry);
    check_count(m_entries.size(), k_max_entries, "libraries");
  }
  if (const auto address = value(DT_STRTAB)) {
    m_strings = slice(elf.bytes(), elf.offset_of(*address), value(DT_STRSZ).value_or(0));
  }
  if (const auto address = value(DT_VERNEED)) {
    walk_versions(elf.bytes(), elf.offset_of(*address), &Elf64_Verneed::vn_next,
                  [&](uint64_t offset, const Elf64_Verneed& record) {
                    m_version_needs.push_back({offset, record});
                  });
  }
}

std::optional<uint64_t> DynamicTable::value(int64_t tag) const {
  const auto found = std::ranges::find(m_entries, tag, &Elf64_Dyn::d_tag);
  return found != m_entries.end() ? std::optional(found->d_un.d_val) : std::nullopt;
}

std::string DynamicTable::name_at(uint64_t offset) const {
  return std::string(string_at(m_strings, offset, k_max_name));
}

Linkage read_linkage(const ElfFile& elf) {
  const DynamicTable table(elf);
  Linkage linkage{.architecture = *elf_architecture(elf.bytes()),
                  .runpath = read_folders(table, DT_RUNPATH),
                  .wanted_versions = read_wanted_versions(elf, table),
                  .defined_versions = read_defined_versions(elf, table)};
  if (const Elf64_Phdr* segment = elf.find_segment(PT_INTERP)) {
    linkage.interpreter =
        string_at(slice(elf.bytes(), segment->p_offset, segment->p_filesz), 0, k_max_name);
  }
  if (const auto offset = table.value(DT_SONAME)) {
    linkage.soname = table.name_at(*offset);
  }
  for (const Elf64_Dyn& entry : table.entries()) {
    if (entry.d_tag == DT_NEEDED) {
      linkage.needed.push_back(table.name_at(entry.d_un.d_val));
    }
  }
  if (!linkage.runpath) {
    linkage.rpath = read_folders(table, DT_RPATH).value_or(Strings());
  }
  return linkage;
}

Linkage read_linkage(const Path& file) {
  return read_mapped(file, [](std::string_view bytes) { return read_linkage(ElfFile(bytes)); });
}

}  // namespace gpurun

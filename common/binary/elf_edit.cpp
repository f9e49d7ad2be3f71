#include "common/binary/elf_edit.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "common/binary/linkage.hpp"
#include "common/files.hpp"
#include "schema/units.hpp"

namespace gpurun {
namespace {

namespace fs = std::filesystem;

/// The largest page size in use, on Arm.
constexpr uint64_t k_page = 64 * k_kib;
constexpr uint64_t k_address_space = uint64_t{1} << 47;

uint64_t round_up(uint64_t value, uint64_t step) {
  return (value + step - 1) / step * step;
}

template <class T>
std::string table_of(const std::vector<T>& entries) {
  return {reinterpret_cast<const char*>(entries.data()), entries.size() * sizeof(T)};
}

class Editor {
 public:
  explicit Editor(const ElfFile& elf)
      : m_elf(elf), m_table(elf), m_segments(elf.segments()), m_entries(m_table.entries()) {
    if (m_table.strings().empty()) {
      fail(Problem::invalid, "is linked statically, so it has no libraries to change");
    }
  }

  std::vector<Patch> plan(const ElfEdit& edit) {
    cut_folders_off_names();
    if (edit.interpreter || edit.search_path || !edit.also_needed.empty()) {
      append_tables(edit);
    } else {
      m_patches.push_back({m_elf.find_segment(PT_DYNAMIC)->p_offset, table_of(m_entries)});
    }
    return std::move(m_patches);
  }

 private:
  /// The end of a string is a string too.
  uint32_t folder_length(uint64_t name) const {
    return static_cast<uint32_t>(m_table.name_at(name).rfind('/') + 1);
  }

  void cut_folders_off_names() {
    for (Elf64_Dyn& entry : m_entries) {
      if (entry.d_tag == DT_NEEDED) {
        entry.d_un.d_val += folder_length(entry.d_un.d_val);
      }
    }
    for (auto [offset, record] : m_table.version_needs()) {
      if (const uint32_t length = folder_length(record.vn_file)) {
        record.vn_file += length;
        m_patches.push_back({offset, bytes_of(record)});
      }
    }
  }

  void append_tables(const ElfEdit& edit) {
    start_segment();
    if (edit.interpreter) {
      point_segment(PT_INTERP, append(".interp", *edit.interpreter + '\0'));
    }
    const Elf64_Phdr strings = append(".dynstr", add_entries(edit));
    for (Elf64_Dyn& entry : m_entries) {
      if (entry.d_tag == DT_STRTAB) {
        entry.d_un.d_ptr = strings.p_vaddr;
      } else if (entry.d_tag == DT_STRSZ) {
        entry.d_un.d_val = strings.p_filesz;
      }
    }
    m_entries.push_back({.d_tag = DT_NULL});
    point_segment(PT_DYNAMIC, append(".dynamic", table_of(m_entries)));
    finish_segment();
  }

  /// Returns the new table of strings.
  std::string add_entries(const ElfEdit& edit) {
    std::string strings(m_table.strings());
    const auto add = [&](int64_t tag, const std::string& text) {
      m_entries.push_back({tag, {strings.size()}});
      strings += text + '\0';
    };
    for (const std::string& soname : edit.also_needed) {
      add(DT_NEEDED, soname);
    }
    if (edit.search_path) {
      std::erase_if(m_entries, [](const Elf64_Dyn& entry) {
        return entry.d_tag == DT_RPATH || entry.d_tag == DT_RUNPATH;
      });
      add(DT_RPATH, *edit.search_path);
    }
    return strings;
  }

  void start_segment() {
    uint64_t end = 0;
    for (const Elf64_Phdr& segment : m_segments) {
      if (segment.p_type != PT_LOAD) {
        continue;
      }
      if (std::max({segment.p_vaddr, segment.p_memsz, segment.p_filesz}) > k_address_space) {
        fail_damaged("a segment lies outside memory");
      }
      end = std::max(end, segment.p_vaddr + std::max(segment.p_memsz, segment.p_filesz));
    }
    const uint64_t offset = round_up(m_elf.bytes().size(), alignof(Elf64_Dyn));
    const uint64_t address = round_up(end, k_page) + offset % k_page;
    // Writable, since the loader fills in the dynamic table.
    m_added = {PT_LOAD, PF_R | PF_W, offset, address, address, 0, 0, k_page};
  }

  /// Puts a section's new content in the added segment, and says where.
  Elf64_Phdr append(std::string_view name, std::string content) {
    const uint64_t start = round_up(m_added.p_filesz, alignof(Elf64_Dyn));
    const Elf64_Phdr place{.p_offset = m_added.p_offset + start,
                           .p_vaddr = m_added.p_vaddr + start,
                           .p_filesz = content.size()};
    m_added.p_filesz = m_added.p_memsz = start + content.size();
    m_patches.push_back({place.p_offset, std::move(content)});
    // Debuggers and profilers go by sections.
    if (const auto index = m_elf.find_section(name)) {
      Elf64_Shdr section = m_elf.sections()[*index];
      section.sh_offset = place.p_offset;
      section.sh_addr = place.p_vaddr;
      section.sh_size = place.p_filesz;
      m_patches.push_back({m_elf.header().e_shoff + *index * sizeof section, bytes_of(section)});
    }
    return place;
  }

  void point_segment(uint32_t type, const Elf64_Phdr& place) {
    const auto segment = std::ranges::find(m_segments, type, &Elf64_Phdr::p_type);
    if (segment == m_segments.end()) {
      fail(Problem::invalid, "is not a program that uses a loader");
    }
    segment->p_offset = place.p_offset;
    segment->p_vaddr = segment->p_paddr = place.p_vaddr;
    segment->p_filesz = segment->p_memsz = place.p_filesz;
  }

  void finish_segment() {
    // The first note is usually the one that PT_GNU_PROPERTY describes again.
    const auto note = std::ranges::find(m_segments, uint32_t{PT_NOTE}, &Elf64_Phdr::p_type);
    if (note == m_segments.end()) {
      fail(Problem::refused,
           "has no room to name the libraries that travel with it; link it with -Wl,--build-id");
    }
    m_segments.erase(note);
    // Loaded segments must be in the order of their addresses.
    const auto last = std::find_if(m_segments.rbegin(), m_segments.rend(),
                                   [](const Elf64_Phdr& other) { return other.p_type == PT_LOAD; });
    m_segments.insert(last.base(), m_added);
    m_patches.push_back({m_elf.header().e_phoff, table_of(m_segments)});
  }

  const ElfFile& m_elf;
  DynamicTable m_table;
  std::vector<Elf64_Phdr> m_segments;
  std::vector<Elf64_Dyn> m_entries;
  Elf64_Phdr m_added{};
  std::vector<Patch> m_patches;
};

}  // namespace

std::vector<Patch> plan_edit(const ElfFile& elf, const ElfEdit& edit) {
  std::vector<Patch> patches = Editor(elf).plan(edit);
  if (const std::string_view id = elf.section(".note.gnu.build-id"); !id.empty()) {
    // gdb would otherwise take the original for this file, and misplace all of it.
    patches.push_back({static_cast<uint64_t>(&id.back() - elf.bytes().data()),
                       std::string(1, static_cast<char>(id.back() + 1))});
  }
  return patches;
}

void edit_elf(const Path& file, const ElfEdit& edit) {
  const std::vector<Patch> patches =
      read_mapped(file, [&](std::string_view bytes) { return plan_edit(ElfFile(bytes), edit); });
  if (fs::hard_link_count(file) > 1 || fs::is_symlink(file) || access(file.c_str(), W_OK) != 0) {
    NewFile copy(file, k_private_program);
    copy.copy_from(file);
    copy.commit(Durability::cached);
  }
  Fd out = open_file(file, O_WRONLY);
  for (const auto& [offset, bytes] : patches) {
    if (lseek(out.get(), static_cast<off_t>(offset), SEEK_SET) < 0) {
      fail_errno("cannot write {}", file);
    }
    write_all(out.get(), bytes, file);
  }
  close_written(std::move(out), file);
}

}  // namespace gpurun

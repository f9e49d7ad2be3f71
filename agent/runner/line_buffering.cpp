#include "agent/runner/line_buffering.hpp"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "common/binary/bytes.hpp"
#include "common/files.hpp"
#include "common/system.hpp"

extern "C" const char gpurun_line_buffer_start[];
extern "C" const char gpurun_line_buffer_end[];

namespace gpurun {
namespace {

// The first member of glibc's stdin and stdout before they are used; unchanged since glibc 2.1.
constexpr uint32_t k_fresh_stdin = 0xfbad2088;
constexpr uint32_t k_fresh_stdout = 0xfbad2084;
constexpr uint32_t k_line_buffered = 0x200;
constexpr uint64_t k_max_data_size = 64 * k_mib;

/// The writable segments; none unless it is a static 64-bit program.
std::vector<Elf64_Phdr> static_data_segments(int file) {
  const std::string head = read_at(file, 0, 4 * k_kib);
  std::vector<Elf64_Phdr> segments;
  if (!head.starts_with(ELFMAG) || head.size() < sizeof(Elf64_Ehdr) ||
      head[EI_CLASS] != ELFCLASS64) {
    return segments;
  }
  const auto header = value_at<Elf64_Ehdr>(head, 0);
  if (header.e_phoff > head.size() ||
      header.e_phnum * sizeof(Elf64_Phdr) > head.size() - header.e_phoff) {
    return segments;
  }
  for (size_t index = 0; index < header.e_phnum; ++index) {
    const auto segment = value_at<Elf64_Phdr>(head, header.e_phoff + index * sizeof(Elf64_Phdr));
    if (segment.p_type == PT_INTERP) {
      return {};
    }
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0) {
      segments.push_back(segment);
    }
  }
  return segments;
}

/// Where `data` holds glibc's untouched FILE for this descriptor: its flags, null buffer pointers,
/// and the descriptor.
std::optional<size_t> find_stream(std::string_view data, uint32_t flags, int descriptor) {
  std::string start(offsetof(FILE, _chain), '\0');
  std::memcpy(start.data(), &flags, sizeof flags);
  const size_t place = data.find(start);
  if (place == std::string_view::npos || data.size() - place < sizeof(FILE) ||
      value_at<int>(data, place + offsetof(FILE, _fileno)) != descriptor) {
    return std::nullopt;
  }
  return place;
}

}  // namespace

LineBufferPreload::LineBufferPreload(const Path& folder) : m_path(folder / "line-buffer.so") {
  const auto size = reinterpret_cast<uintptr_t>(gpurun_line_buffer_end) -
                    reinterpret_cast<uintptr_t>(gpurun_line_buffer_start);
  write_file(m_path, {gpurun_line_buffer_start, size}, k_private_program, Durability::cached);
  if (m_path.find_first_of(" :") != std::string::npos) {
    // LD_PRELOAD has no way to quote its separators.
    m_library = open_file(m_path, O_RDONLY);
    m_path = formatted("/proc/{}/fd/{}", getpid(), m_library.get());
  }
}

void LineBufferPreload::add_to(Environment& environment) const {
  prepend(environment, "LD_PRELOAD", m_path);
  // A program built with AddressSanitizer otherwise refuses to start after a preloaded library.
  prepend(environment, "ASAN_OPTIONS", "verify_asan_link_order=0");
}

void buffer_only(const std::vector<int>& outputs, Environment& environment) {
  for (const int output : outputs) {
    std::error_code unknown;
    prepend(environment, "GPURUN_PIPES",
            std::filesystem::read_symlink(formatted("/proc/self/fd/{}", output), unknown));
  }
}

void buffer_static_program_by_line(const Path& program) {
  Fd file = open_file(program, O_RDWR);
  for (const auto& segment : static_data_segments(file.get())) {
    const std::string data =
        read_at(file.get(), segment.p_offset, std::min(segment.p_filesz, k_max_data_size));
    const auto in = find_stream(data, k_fresh_stdin, STDIN_FILENO);
    const auto out = find_stream(data, k_fresh_stdout, STDOUT_FILENO);
    if (!in || !out) {
      continue;
    }
    for (const size_t place : {*in, *out}) {
      const uint32_t flags = value_at<uint32_t>(data, place) | k_line_buffered;
      if (pwrite(file.get(), &flags, sizeof flags, static_cast<off_t>(segment.p_offset + place)) <
          0) {
        fail_errno("cannot write {}", program);
      }
    }
  }
  close_written(std::move(file), program);
}

}  // namespace gpurun

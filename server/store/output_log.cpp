#include "server/store/output_log.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>

#include "common/files.hpp"

namespace gpurun {
namespace {

constexpr uint64_t k_max_short_output = 16 * k_kib;

OutputStream stream_after(uint64_t switch_count) {
  return switch_count % 2 == 0 ? OutputStream::out : OutputStream::err;
}

void write_at(const Fd& file, uint64_t offset, std::string_view bytes, const Path& folder) {
  if (lseek(file.get(), static_cast<off_t>(offset), SEEK_SET) < 0 ||
      !try_write_all(file.get(), bytes)) {
    fail_errno("cannot store output in {}", folder);
  }
}

}  // namespace

OutputLog::OutputLog(Path folder, uint64_t size)
    : m_folder(std::move(folder)), m_size(size), m_synced(size) {
  if (m_size == 0) {
    m_short.emplace();
    return;
  }
  open_files(0);
  // After a power cut the unsynced end may be zeros, which read as the largest offset.
  m_switch_count = size_of(m_switches.get()) / sizeof(uint64_t);
  while (m_switch_count > 0 && switch_at(m_switch_count - 1) >= m_size) {
    --m_switch_count;
  }
  if (ftruncate(m_switches.get(), static_cast<off_t>(m_switch_count * sizeof(uint64_t))) != 0) {
    fail_errno("cannot store output in {}", m_folder);
  }
}

OutputLog::OutputLog(Path folder, ShortOutput output)
    : m_folder(std::move(folder)),
      m_short(std::move(output)),
      m_size(m_short->bytes.size()),
      m_switch_count(m_short->switches.size()),
      m_synced(m_size) {}

void OutputLog::open_files(int flags) {
  make_folders(m_folder);
  m_switches = open_file(m_folder / "switches", O_RDWR | O_CREAT | flags);
  m_output = open_file(m_folder / "output", O_RDWR | O_CREAT | flags);
}

void OutputLog::move_to_files() {
  if (m_short) {
    open_files(O_TRUNC);
    const auto& [bytes, switches] = *m_short;
    write_at(m_output, 0, bytes, m_folder);
    write_at(m_switches, 0,
             {reinterpret_cast<const char*>(switches.data()), switches.size() * sizeof(uint64_t)},
             m_folder);
    m_short.reset();
  }
}

void OutputLog::append(OutputStream stream, std::string_view bytes) {
  if (bytes.empty()) {
    return;
  }
  if (m_size + bytes.size() > k_max_short_output) {
    move_to_files();
  }
  const bool switches = stream != stream_after(m_switch_count);
  const uint64_t stored = m_size + 1;
  if (m_short) {
    m_short->bytes += bytes;
    if (switches) {
      m_short->switches.push_back(stored);
    }
  } else {
    write_at(m_output, m_size, bytes, m_folder);
    if (switches) {
      write_at(m_switches, m_switch_count * sizeof stored,
               {reinterpret_cast<const char*>(&stored), sizeof stored}, m_folder);
    }
  }
  m_switch_count += switches ? 1 : 0;
  m_size += bytes.size();
}

Task<> OutputLog::sync() {
  const uint64_t reached = m_size;
  if (reached == m_synced) {
    co_return;
  }
  move_to_files();
  const bool is_new = m_synced == 0;
  const std::function<void()> sync_files = [&] {
    if (fdatasync(m_output.get()) != 0 || fdatasync(m_switches.get()) != 0) {
      fail_errno("cannot store output in {}", m_folder);
    }
    if (is_new) {
      sync_folder(m_folder);
      sync_folder(m_folder.parent_path());
    }
  };
  co_await offload(sync_files);
  m_synced = reached;
}

uint64_t OutputLog::switch_at(uint64_t index) const {
  if (m_short) {
    return m_short->switches.at(index) - 1;
  }
  uint64_t offset = 0;
  if (pread(m_switches.get(), &offset, sizeof offset, static_cast<off_t>(index * sizeof offset)) <
      0) {
    fail_errno("cannot read the output in {}", m_folder);
  }
  return offset - 1;
}

uint64_t OutputLog::switches_up_to(uint64_t offset) const {
  uint64_t low = 0;
  uint64_t high = m_switch_count;
  while (low < high) {
    const uint64_t middle = low + (high - low) / 2;
    if (switch_at(middle) <= offset) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

OutputLog::Run OutputLog::run_at(uint64_t offset) const {
  const uint64_t passed = switches_up_to(offset);
  return {stream_after(passed), passed < m_switch_count ? switch_at(passed) : m_size};
}

std::string OutputLog::read(uint64_t offset, size_t count) const {
  std::string bytes =
      m_short ? m_short->bytes.substr(offset, count) : read_at(m_output.get(), offset, count);
  if (bytes.size() != count) {
    fail(Problem::system, "{} has been cut short", m_folder / "output");
  }
  return bytes;
}

}  // namespace gpurun

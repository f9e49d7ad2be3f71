#include "agent/ssh/activity.hpp"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "agent/process_table.hpp"
#include "common/files.hpp"

namespace gpurun {
namespace {

/// Within one second. The keep-alives of ssh and of VS Code are some hundred bytes.
constexpr size_t k_least_burst = k_kib;
/// An IDE's server that only waits takes about a hundredth of a core.
constexpr int k_least_share_of_core = 20;
/// The kernel counts in hundredths of a second, so one of them means nothing.
constexpr Interval k_least_cpu_time = 20ms;

// Linux's Documentation/admin-guide/devices.txt
constexpr unsigned k_first_terminal_major = 136;
constexpr unsigned k_last_terminal_major = 143;
constexpr unsigned k_nvidia_major = 195;

struct OpenDevices {
  bool gpu = false;
  /// When one of its terminals was last read from, as `w` sees it.
  int64_t typed_at = 0;
};

void note_devices(pid_t process, OpenDevices& devices) {
  const Path folder = formatted("/proc/{}/fd", process);
  for (const auto& name : list_folder(folder)) {
    struct stat file{};
    if (stat((folder / name).c_str(), &file) != 0 || !S_ISCHR(file.st_mode)) {
      continue;
    }
    const unsigned kind = major(file.st_rdev);
    devices.gpu = devices.gpu || kind == k_nvidia_major;
    if (kind >= k_first_terminal_major && kind <= k_last_terminal_major) {
      devices.typed_at = std::max<int64_t>(devices.typed_at, file.st_atime);
    }
  }
}

int64_t modified_at(const Path& file) {
  std::error_code absent;
  return last_write_time(file, absent).time_since_epoch().count();
}

}  // namespace

void LoginActivity::count_traffic(size_t bytes) {
  if (Clock::now() - m_burst_began > 1s) {
    m_burst_began = Clock::now();
    m_burst_bytes = 0;
  }
  m_burst_bytes += bytes;
  m_had_burst = m_had_burst || m_burst_bytes >= k_least_burst;
}

bool LoginActivity::has_stirred() {
  std::erase_if(m_keepers, [](const Process& keeper) { return keeper.status().has_value(); });
  std::vector<pid_t> keepers;
  std::ranges::transform(m_keepers, std::back_inserter(keepers), &Process::pid);
  Interval cpu_time{};
  OpenDevices devices;
  for (const pid_t process : families_of(keepers)) {
    cpu_time += cpu_time_of(process);
    note_devices(process, devices);
  }
  const Deadline now = Clock::now();
  const Interval enough =
      std::max(k_least_cpu_time, (now - std::exchange(m_last_look, now)) / k_least_share_of_core);
  const int64_t marked_at = modified_at(m_marker);

  const bool computed = cpu_time - std::exchange(m_cpu_time, cpu_time) >= enough;
  const bool typed = devices.typed_at > std::exchange(m_typed_at, devices.typed_at);
  const bool started = marked_at != std::exchange(m_marked_at, marked_at);
  return std::exchange(m_had_burst, false) || computed || typed || started || devices.gpu;
}

}  // namespace gpurun

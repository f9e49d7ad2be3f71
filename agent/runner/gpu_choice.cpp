#include "agent/runner/gpu_choice.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include "common/process.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

constexpr Interval k_query_limit = 30s;
const char* const k_visible = "CUDA_VISIBLE_DEVICES";

struct Device {
  std::string index;
  std::string uuid;
  int64_t memory_used = 0;
  int64_t utilisation = 0;
};

/// The idlest first; none where nvidia-smi is missing or fails.
Task<std::vector<Device>> list_devices(const Environment& environment) {
  const Command query{.argv = {"nvidia-smi", "--query-gpu=index,uuid,memory.used,utilization.gpu",
                               "--format=csv,noheader,nounits"},
                      .environment = environment};
  const CommandResult result = co_await capture(query, "", k_query_limit);
  std::vector<Device> devices;
  for (const auto& line : words(result.out, "\n")) {
    if (const Strings fields = words(line, ", "); fields.size() >= 4 && parse_integer(fields[0])) {
      devices.push_back({fields[0], fields[1], parse_integer(fields[2]).value_or(0),
                         parse_integer(fields[3]).value_or(0)});
    }
  }
  std::ranges::stable_sort(devices, {}, [](const Device& device) {
    // An idle card shows a few MiB in use, so only whole hundreds count.
    return std::pair(device.memory_used / 100, device.utilisation);
  });
  co_return devices;
}

/// An abstract socket's name is a lock that works between users and ends with its process.
Fd reserve(const Device& device) {
  Fd lock(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  ("gpurun-" + device.uuid).copy(&address.sun_path[1], sizeof address.sun_path - 1);
  const bool reserved =
      bind(lock.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0;
  return reserved ? std::move(lock) : Fd();
}

/// nvidia-smi and schedulers number devices by bus; CUDA by speed, unless it is told otherwise.
Environment showing(const Strings& devices) {
  return {{k_visible, join(devices, ",")}, {"CUDA_DEVICE_ORDER", "PCI_BUS_ID"}};
}

GpuChoice pick_idlest(const std::vector<Device>& devices, size_t count) {
  if (devices.size() < count) {
    fail(Problem::refused, "{} GPUs were asked for, but {} has {}; lower --gpus", count,
         host_name(), devices.size());
  }
  GpuChoice choice;
  Strings picked;
  Strings taken;
  for (const Device& device : devices) {
    if (picked.size() == count) {
      break;
    }
    Fd reservation = reserve(device);
    (reservation ? picked : taken).push_back(device.index);
    choice.reservations.push_back(std::move(reservation));
  }
  picked.insert(picked.end(), taken.begin(), taken.end());
  picked.resize(count);
  choice.variables = showing(picked);
  return choice;
}

/// `gpu1` and `/dev/nvidia1` are device 1; a UUID stands as it is.
std::optional<std::string> device_named(const std::string& name) {
  if (name.starts_with("GPU-") || name.starts_with("MIG-")) {
    return name;
  }
  // "1.000000" is the amount of a plain counter, and names nothing.
  const std::string digits = name.substr(name.find_last_not_of("0123456789") + 1);
  return digits.empty() || contains(name, ".") ? std::nullopt : std::optional(digits);
}

}  // namespace

Strings granted_by_grid_engine(const Environment& scheduler) {
  for (const auto& [name, value] : scheduler) {
    if (name != "SGE_GPU" && !(name.starts_with("SGE_HGR_") && contains(lowercase(name), "gpu"))) {
      continue;
    }
    Strings devices;
    for (const auto& word : words(value, ", ")) {
      if (const auto device = device_named(word)) {
        devices.push_back(*device);
      }
    }
    if (!devices.empty()) {
      return devices;
    }
  }
  return {};
}

Task<GpuChoice> choose_gpus(int count, GpuOwner owner, const Environment& scheduler,
                            const Environment& job) {
  GpuChoice choice;
  const auto preset = variable(owner == GpuOwner::user ? job : scheduler, k_visible);
  if (count == 0 || preset) {
    choice.variables[k_visible] = count == 0 ? "" : *preset;
    co_return choice;
  }
  Strings granted = granted_by_grid_engine(scheduler);
  const std::vector<Device> devices = co_await list_devices(job);
  if (granted.empty()) {
    co_return devices.empty() ? GpuChoice() : pick_idlest(devices, count);
  }
  const bool all_exist = std::ranges::all_of(granted, [&](const std::string& name) {
    return !parse_integer(name) || std::ranges::count(devices, name, &Device::index) > 0;
  });
  if (!all_exist && devices.size() == granted.size()) {
    // A cgroup hides the other devices, and these are numbered from 0.
    std::ranges::transform(devices, granted.begin(), &Device::index);
    std::ranges::sort(granted);
  }
  choice.variables = showing(granted);
  co_return choice;
}

}  // namespace gpurun

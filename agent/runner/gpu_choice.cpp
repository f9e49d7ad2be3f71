#include "agent/runner/gpu_choice.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include "common/system.hpp"

namespace gpurun {
namespace {

const char* const k_visible = "CUDA_VISIBLE_DEVICES";

/// An abstract socket's name is a lock that works between users and ends with its process.
Fd reserve(const GpuDevice& device) {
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

GpuChoice pick_idlest(std::vector<GpuDevice> devices, size_t count) {
  std::ranges::stable_sort(devices, {}, [](const GpuDevice& device) {
    // An idle card shows a few MiB in use, so only whole hundreds count.
    return std::pair(device.memory_used_mib / 100, device.utilisation);
  });
  if (devices.size() < count) {
    fail(Problem::refused, "{} GPUs were asked for, but {} has {}; lower --gpus", count,
         host_name(), devices.size());
  }
  GpuChoice choice;
  Strings picked;
  Strings taken;
  for (const GpuDevice& device : devices) {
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
    if (name != "SGE_GPU" && name != "SGE_HGR_cuda" &&
        !(name.starts_with("SGE_HGR_") && contains(lowercase(name), "gpu"))) {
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
                            const Environment& job, NvidiaSmi& nvidia_smi) {
  GpuChoice choice;
  const auto preset = variable(owner == GpuOwner::user ? job : scheduler, k_visible);
  // These go first: under -V, the preset may be from the login node.
  Strings granted = granted_by_grid_engine(scheduler);
  if (count == 0 || (preset && (granted.empty() || owner == GpuOwner::user))) {
    choice.variables = count > 0 && owner == GpuOwner::scheduler
                           ? showing({*preset})
                           : Environment{{k_visible, count == 0 ? "" : *preset}};
    co_return choice;
  }
  const std::vector<GpuDevice> devices = co_await nvidia_smi.devices();
  if (granted.empty()) {
    co_return devices.empty() ? GpuChoice() : pick_idlest(devices, count);
  }
  const bool all_exist = std::ranges::all_of(granted, [&](const std::string& name) {
    return !parse_integer(name) || std::ranges::count(devices, name, &GpuDevice::index) > 0;
  });
  if (!all_exist && devices.size() == granted.size()) {
    // A cgroup hides the other devices, and these are numbered from 0.
    std::ranges::transform(devices, granted.begin(), &GpuDevice::index);
    std::ranges::sort(granted);
  }
  choice.variables = showing(granted);
  co_return choice;
}

Task<Environment> AllocationGpus::variables_for(const StartJob& order, const Environment& job) {
  const int wanted = order.spec.resources.gpus.value_or(0);
  const Environment from_scheduler = current_environment();
  if (!m_nvidia_smi) {
    m_nvidia_smi.emplace(job);
  }
  if (order.gpu_owner == GpuOwner::user && variable(job, k_visible)) {
    const GpuChoice for_this_job =
        co_await choose_gpus(wanted, order.gpu_owner, from_scheduler, job, *m_nvidia_smi);
    co_return for_this_job.variables;
  }
  if (!m_choice) {
    m_count = std::max(m_count, wanted);
    m_choice = co_await choose_gpus(m_count, order.gpu_owner, from_scheduler, job, *m_nvidia_smi);
  }
  Environment variables = m_choice->variables;
  if (wanted < m_count && (wanted == 0 || variables.contains(k_visible))) {
    Strings devices = words(variables[k_visible], ",");
    devices.resize(std::min<size_t>(devices.size(), wanted));
    variables[k_visible] = join(devices, ",");
  }
  co_return variables;
}

}  // namespace gpurun

#include "agent/runner/nvidia_smi.hpp"

#include "common/fit/version.hpp"
#include "common/process.hpp"

namespace gpurun {
namespace {

constexpr Interval k_query_limit = 30s;
constexpr std::string_view k_fields =
    "index,uuid,memory.used,utilization.gpu,driver_version,name,memory.total";

std::vector<GpuDevice> read_devices(const std::string& listing) {
  std::vector<GpuDevice> devices;
  for (const auto& line : words(listing, "\n")) {
    // What a GPU cannot tell is "[N/A]" or "[Not Supported]".
    Strings fields = split(replace_all(line, ", ", ","), ',');
    if (fields.size() < 7 || !parse_integer(fields[0])) {
      continue;
    }
    GpuDevice device{fields[0],
                     fields[1],
                     parse_integer(fields[2]).value_or(0),
                     parse_integer(fields[3]).value_or(0),
                     fields[4],
                     {.name = fields[5]}};
    if (const auto mib = parse_integer(fields[6])) {
      device.model.memory = {*mib * k_mib};
    }
    if (fields.size() > 7 && parse_version(fields[7])) {
      device.model.compute_capability = trim(fields[7]);
    }
    devices.push_back(std::move(device));
  }
  return devices;
}

Task<std::vector<GpuDevice>> query(const Environment& environment, std::string_view more_fields) {
  const Command command{.argv = {"nvidia-smi", formatted("--query-gpu={}{}", k_fields, more_fields),
                                 "--format=csv,noheader,nounits"},
                        .environment = environment};
  const CommandResult result = co_await capture(command, "", k_query_limit);
  co_return read_devices(result.out);
}

}  // namespace

Task<std::vector<GpuDevice>> NvidiaSmi::devices() {
  if (!m_devices) {
    m_devices = co_await query(m_environment, ",compute_cap");
    if (m_devices->empty()) {
      // An older driver refuses the whole query for a field that it does not know.
      m_devices = co_await query(m_environment, "");
    }
  }
  co_return *m_devices;
}

}  // namespace gpurun
